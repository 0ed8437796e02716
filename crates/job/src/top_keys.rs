//! The few rows of a result that the report page shows.

/// How many rows are kept.
const MOST_KEYS: usize = 20;
/// How much of a key is kept.
const MOST_KEY_BYTES: usize = 1000;

/// The keys with the largest first result, largest first. Equal results keep their order.
#[derive(Default)]
pub struct TopKeys(Vec<TopKey>);

/// A key and its first result.
pub struct TopKey {
    pub key: Vec<u8>,
    pub number: f64,
    /// The result as it was printed.
    pub printed: Vec<u8>,
}

impl TopKeys {
    pub fn as_slice(&self) -> &[TopKey] {
        &self.0
    }

    /// Keeps `key` if `printed` is a number that is among the largest so far.
    pub fn offer(&mut self, key: &[u8], printed: &[u8]) {
        let printed = printed.trim_ascii();
        let number = str::from_utf8(printed).ok().and_then(|text| text.parse::<f64>().ok());
        let Some(number) = number.filter(|number| number.is_finite()) else { return };
        let key = &key[..key.len().min(MOST_KEY_BYTES)];
        let at = self.0.partition_point(|kept| kept.number >= number);
        if at < MOST_KEYS {
            self.0.insert(at, TopKey { key: key.into(), number, printed: printed.into() });
            self.0.truncate(MOST_KEYS);
        }
    }

    /// Offers each tab-separated line that a program or a cluster has printed. The last line may
    /// be incomplete.
    pub fn offer_lines(&mut self, lines: &[u8], key_fields: usize) {
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            let key_end = memchr::memchr_iter(b'\t', line).take(key_fields).last();
            let values = &line[key_end.map_or(0, |tab| tab + 1)..];
            if let Some(len) = memchr::memchr2(b'\t', b'\n', values) {
                self.offer(&line[..key_end.unwrap_or(0)], &values[..len]);
            }
        }
    }

    /// Adds the keys that another thread has kept. Each thread's rows came in key order, which is
    /// restored among equal results.
    pub fn merge(&mut self, other: TopKeys) {
        self.0.extend(other.0);
        self.0.sort_unstable_by(|a, b| b.number.total_cmp(&a.number).then(a.key.cmp(&b.key)));
        self.0.truncate(MOST_KEYS);
    }
}
