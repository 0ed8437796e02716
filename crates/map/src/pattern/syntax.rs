//! Parses a regex with our conventions: it matches bytes, and `\d` and `\s` are ASCII. Non-ASCII
//! literals and classes match UTF-8, and so do `\w` and `\b`.

use mrtools_record::show;
use regex_syntax::ast::{
    self, AssertionKind, Ast, ClassAscii, ClassAsciiKind, ClassPerlKind, ClassSet, ClassSetItem,
    Flag, Flags, FlagsItem, FlagsItemKind, Group, GroupKind,
};
use regex_syntax::hir::translate::TranslatorBuilder;
use regex_syntax::hir::{ErrorKind, Hir};

/// A regex error and its byte offset in the pattern, or 0 if that is unknown.
#[derive(Debug)]
pub struct SyntaxError {
    pub message: String,
    pub at: usize,
}

/// Which characters `\w` and `\b` treat as word characters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WordLetters {
    Ascii,
    Unicode,
}

/// Parses `pattern`. Also returns whether the result depends on `words`.
pub fn parse(pattern: &[u8], words: WordLetters) -> Result<(Hir, bool), SyntaxError> {
    let text = show::as_utf8(pattern);
    let located =
        |message: String, span: &ast::Span| SyntaxError { message, at: span.start.offset };
    let ast =
        ast::parse::ParserBuilder::new().nest_limit(crate::MAX_NESTING as u32).build().parse(&text);
    let mut ast = ast.map_err(|error| located(error.kind().to_string(), error.span()))?;
    let mut rewriter = Rewriter { words, has_words: false, has_flag: false };
    rewriter.rewrite(&mut ast);
    let hir = TranslatorBuilder::new().unicode(false).utf8(false).build().translate(&text, &ast);
    let hir = hir.map_err(|error| {
        let needs_flag = *error.kind() == ErrorKind::UnicodeNotAllowed;
        let remedy = if needs_flag { "; put (?u) first to match UTF-8 only" } else { "" };
        located(format!("{}{remedy}", error.kind()), error.span())
    })?;
    Ok((hir, rewriter.has_words))
}

/// Puts `(?u:…)` around the parts of a regex that are to be read as UTF-8.
struct Rewriter {
    words: WordLetters,
    has_words: bool,
    /// Whether the user's own `(?u)` or `(?-u)` is in force.
    has_flag: bool,
}

/// The kinds of item that a bracketed class contains.
#[derive(Default)]
struct ClassItems {
    has_word_class: bool,
    has_unicode: bool,
    /// Whether it has a byte escape such as `\x80`, which in Unicode mode would mean a code point.
    has_high_byte: bool,
}

impl Rewriter {
    fn rewrite(&mut self, ast: &mut Ast) {
        let sets_flag = |flags: &Flags| flags.flag_state(Flag::Unicode).is_some();
        let needs_unicode = match ast {
            Ast::Flags(set) => return self.has_flag |= sets_flag(&set.flags),
            Ast::Group(group) => {
                let outside = self.has_flag;
                self.has_flag |= group.flags().is_some_and(sets_flag);
                self.rewrite(&mut group.ast);
                return self.has_flag = outside;
            }
            Ast::Repetition(repetition) => return self.rewrite(&mut repetition.ast),
            Ast::Concat(concat) => return concat.asts.iter_mut().for_each(|ast| self.rewrite(ast)),
            Ast::Alternation(choice) => {
                return choice.asts.iter_mut().for_each(|ast| self.rewrite(ast));
            }
            Ast::Literal(literal) => is_unicode(literal),
            Ast::ClassUnicode(_) => true,
            Ast::ClassPerl(class) => class.kind == ClassPerlKind::Word && self.note_word_class(),
            Ast::Assertion(assertion) => {
                use AssertionKind::{EndLine, EndText, StartLine, StartText};
                !matches!(assertion.kind, StartLine | EndLine | StartText | EndText)
                    && self.note_word_class()
            }
            Ast::ClassBracketed(class) => self.rewrite_class(class),
            Ast::Empty(_) | Ast::Dot(_) => false,
        };
        if needs_unicode {
            let span = *ast.span();
            let items = vec![FlagsItem { span, kind: FlagsItemKind::Flag(Flag::Unicode) }];
            let inner = Box::new(std::mem::replace(ast, Ast::empty(span)));
            *ast = Ast::group(Group {
                span,
                kind: GroupKind::NonCapturing(Flags { span, items }),
                ast: inner,
            });
        }
    }

    /// Records that the regex has a `\w` or `\b`, and returns whether that needs Unicode mode.
    fn note_word_class(&mut self) -> bool {
        self.has_words |= !self.has_flag;
        !self.has_flag && self.words == WordLetters::Unicode
    }

    /// Rewrites the class's `\d`, `\s` and `\w` to ASCII where needed, and returns whether the
    /// class needs Unicode mode. A negated class gets it only if it contains `\w`: in Unicode mode
    /// it stops at invalid bytes, so otherwise the user must opt in with `(?u)`.
    fn rewrite_class(&mut self, class: &mut ast::ClassBracketed) -> bool {
        let mut members = ClassItems::default();
        for_each_item(&mut class.kind, &mut |item| match item {
            ClassSetItem::Literal(last)
            | ClassSetItem::Range(ast::ClassSetRange { end: last, .. }) => {
                members.has_unicode |= is_unicode(last);
                members.has_high_byte |= last.byte().is_some_and(|byte| !byte.is_ascii());
            }
            ClassSetItem::Unicode(_) => members.has_unicode = true,
            ClassSetItem::Perl(perl) => members.has_word_class |= perl.kind == ClassPerlKind::Word,
            _ => {}
        });
        let has_word = members.has_word_class && (members.has_unicode || !members.has_high_byte);
        let has_unicode_word = has_word && self.note_word_class();
        if !self.has_flag {
            for_each_item(&mut class.kind, &mut |item| {
                let ClassSetItem::Perl(perl) = item else { return };
                let kind = match perl.kind {
                    ClassPerlKind::Digit => ClassAsciiKind::Digit,
                    ClassPerlKind::Space => ClassAsciiKind::Space,
                    ClassPerlKind::Word if has_unicode_word => return,
                    ClassPerlKind::Word => ClassAsciiKind::Word,
                };
                *item = ClassSetItem::Ascii(ClassAscii {
                    span: perl.span,
                    kind,
                    negated: perl.negated,
                });
            });
        }
        has_unicode_word || (members.has_unicode && (has_word || !class.negated))
    }
}

fn is_unicode(literal: &ast::Literal) -> bool {
    !literal.c.is_ascii() && literal.byte().is_none()
}

/// Visits the innermost items of a class.
fn for_each_item(set: &mut ClassSet, visit: &mut dyn FnMut(&mut ClassSetItem)) {
    fn within(item: &mut ClassSetItem, visit: &mut dyn FnMut(&mut ClassSetItem)) {
        match item {
            ClassSetItem::Bracketed(inner) => for_each_item(&mut inner.kind, visit),
            ClassSetItem::Union(union) => {
                union.items.iter_mut().for_each(|item| within(item, visit))
            }
            _ => visit(item),
        }
    }
    match set {
        ClassSet::Item(item) => within(item, visit),
        ClassSet::BinaryOp(operation) => {
            for_each_item(&mut operation.lhs, visit);
            for_each_item(&mut operation.rhs, visit);
        }
    }
}
