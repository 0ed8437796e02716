#!/bin/sh
# Makes the inputs of jobs.txt in the current directory, and sets the variables that it uses.
export LC_ALL=C
export WORDS="awk '{ for (i = 1; i <= NF; i++) print \$i \"\\t1\" }'"
export SUM="awk -F '\\t' '\$1 != k { if (NR > 1) print k \"\\t\" n; k = \$1; n = 0 } { n += \$2 } END { print k \"\\t\" n }'"
export DOTS='-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=4 -D map.output.key.field.separator=.'
library=org.apache.hadoop.mapred.lib
export COMPARATOR="-D mapreduce.job.output.key.comparator.class=$library.KeyFieldBasedComparator"
export BY_FIELDS=$library.KeyFieldBasedPartitioner SELECT=$library.FieldSelectionMapReduce

mkdir logs nested nested/deep packed tools
printf 'to be or not to be\nthat is the question\n\nwhether tis nobler in the mind to suffer\n' > text
printf 'b\t2\tx\na\t1\ty\nb\t1\tz\nc\nd\t\na\t3\tw\t\n' > table
printf '\357\273\277bom\r\nlone\rcr\n\n\303\251\tx\n\377\376\tbad\n\360\237\230\200\n\000nul\n\037abort:\tx\n\357\273\277later\nend' > odd
printf 'a\r\nbb\r\nccc\r\n\r\ndddddddddd\r\ne\rf\n' > crlf
printf '1\n22\n333\n4444\n55555\n666666\n77777777777777777777\n' > growing
printf '%s\n' 11.12.1.2 11.14.2.3 11.11.4.1 11.12.1.1 11.14.2.2 9.100.2.2.extra 9.20.10.7 9.20.9.7 > dotted
tr . - < dotted > dashed
printf '%s\n' 10 9 -3 -20 0.5 .25 -0.5 1000 012 12 7.25 7.125 abc 3e5 100.0001 > numbers
: > empty
seq 9000 > large
seq 900000 > huge
echo 'to be' > logs/a.log
echo 'or not to be at all' > logs/b.txt
echo hidden > logs/_skipped
echo hidden > logs/.skipped
echo top > nested/top
echo 'deep down' > nested/deep/down
{ gzip < text; gzip < table; } > packed/two.gz
bzip2 < text > packed/one.bz2
python3 -c 'import sys, zlib; sys.stdout.buffer.write(zlib.compress(b"to deflate\n"))' > packed/three.deflate
gzip -n < text > gzip-without-extension
gzip < large | head -c 5000 > cut.gz
printf '%s\t%s\n' LongValueSum:a 5 LongValueSum:a +7 longvaluesum:a 1 LongValueSum:wraps 9223372036854775807 \
    LongValueMax:b -4 LongValueMax:b -9 LongValueMin:c:d 3 DoubleValueSum:e 1.5 DoubleValueSum:e ' 1.5' \
    DoubleValueSum:large 1e7 DoubleValueSum:small 0.0001 DoubleValueSum:tenths 0.1 \
    StringValueMax:f '😀' StringValueMax:f 'ｚ' StringValueMin:g b StringValueMin:g a \
    UniqValueCount:h x UniqValueCount:h y UniqValueCount:h x UniqValueCount:h w \
    ValueHistogram:i x ValueHistogram:i "$(printf 'y\t5')" ValueHistogram:i x > typed
printf '%s\t%s\n' LongValueSum:wraps 2 DoubleValueSum:tenths 0.2 UniqValueCount:h z ValueHistogram:i z > typed-too
echo 'echo "$mapreduce_task_partition ${mapreduce_map_input_file#file:$PWD} $map_input_start $map_input_length"; cat' > split.sh
cat > counters.sh <<'END'
cat
long=a-name-that-is-longer-than-the-sixty-four-characters-which-hadoop-keeps
printf "$1%s\n" 'counter:G,up,5' 'counter:G,down,-3' 'counter: G, spaced ,+1 ' 'counter:G,blank, 1' \
    'counter:G,a,b,1' 'counter:G,comma,1,' "counter:G,$long,1" 'status:busy' >&2
END
printf 'to\nthe\n' > tools/stop.txt
cat > tools/lookup.py <<'END'
#!/usr/bin/env python3
import sys
stop = open(sys.argv[1]).read().split()
for word in sys.stdin.read().split():
    if word not in stop:
        print(word, 1, sep="\t")
END
tar czf tools/stop.tgz tools/stop.txt
(cd tools && python3 -m zipfile -c ../tools.zip stop.txt)
echo '<configuration><property><name>from.file</name><value>x &amp; y</value></property></configuration>' > job.xml
