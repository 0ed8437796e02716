//! Parses a regex with our conventions: it works on bytes, and its classes are ASCII.

use std::ops::Range;

use mrtools_record::show;
use regex_syntax::ast::{self, Ast, ClassSetItem};
use regex_syntax::hir::Hir;

/// What is wrong with a regex, and at which byte if that is known.
#[derive(Debug)]
pub struct SyntaxError {
    pub message: String,
    pub at: usize,
}

pub fn parse(pattern: &[u8]) -> Result<Hir, SyntaxError> {
    let mut text = show::as_utf8(pattern).into_owned();
    let located =
        |message: String, span: &ast::Span| SyntaxError { message, at: span.start.offset };
    let ast =
        ast::parse::ParserBuilder::new().nest_limit(crate::MAX_NESTING as u32).build().parse(&text);
    let ast = ast.map_err(|error| located(error.kind().to_string(), error.span()))?;

    // `é`, `[äöü]` and `\p{Greek}` mean nothing on single bytes, so they are read as UTF-8.
    let stretches = ast::visit(&ast, UnicodeStretches::default()).unwrap_or_default();
    for stretch in stretches.iter().rev() {
        text.insert(stretch.end, ')');
        text.insert_str(stretch.start, "(?u:");
    }
    let parsed = regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build().parse(&text);
    parsed.map_err(|error| match error {
        regex_syntax::Error::Translate(error) => {
            let mut at = error.span().start.offset;
            for stretch in &stretches {
                at -= if at > stretch.start { (at - stretch.start).min("(?u:)".len()) } else { 0 };
            }
            let needs_flag = *error.kind() == regex_syntax::hir::ErrorKind::UnicodeNotAllowed;
            let remedy = if needs_flag { "; put (?u) first to match UTF-8 only" } else { "" };
            SyntaxError { message: format!("{}{remedy}", error.kind()), at }
        }
        other => SyntaxError { message: other.to_string(), at: 0 },
    })
}

/// Finds the literals and classes that name characters beyond ASCII. A negated class is left
/// alone: as UTF-8 it would stop at invalid bytes, which the user must ask for.
#[derive(Default)]
struct UnicodeStretches {
    found: Vec<Range<usize>>,
    class_has_unicode: bool,
}

fn is_unicode(literal: &ast::Literal) -> bool {
    !literal.c.is_ascii() && literal.byte().is_none()
}

impl ast::Visitor for UnicodeStretches {
    type Output = Vec<Range<usize>>;
    type Err = ();

    fn finish(self) -> Result<Self::Output, ()> {
        Ok(self.found)
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), ()> {
        self.class_has_unicode |= match item {
            ClassSetItem::Literal(literal) => is_unicode(literal),
            ClassSetItem::Range(range) => is_unicode(&range.end),
            ClassSetItem::Unicode(_) => true,
            _ => false,
        };
        Ok(())
    }

    fn visit_post(&mut self, node: &Ast) -> Result<(), ()> {
        let needs_unicode = match node {
            Ast::Literal(literal) => is_unicode(literal),
            Ast::ClassUnicode(_) => true,
            Ast::ClassBracketed(class) => {
                std::mem::take(&mut self.class_has_unicode) && !class.negated
            }
            _ => false,
        };
        self.found.extend(needs_unicode.then(|| node.span().start.offset..node.span().end.offset));
        Ok(())
    }
}
