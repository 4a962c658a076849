//! From text to a program, by precedence climbing.

use std::f64::consts::{E, PI};
use std::fmt::Display;

use super::operations::{self, NEGATE, NOT, Operation, Precedence};
use super::program::{Axis, Program};
use super::{Expression, Names};
use crate::io::is_array_file;
use crate::io::text::quoted;
use crate::{Error, Result};

/// The program for `text`, the profiles that it looks up, and the names of its arrays.
pub(super) fn parse(text: &str, names: &Names) -> Result<(Program, Vec<Program>, Vec<String>)> {
    if text.len() > Expression::MAX_LENGTH {
        return Err(Error::TooLarge(format!(
            "the expression is past the limit of {} characters; give the field as a file",
            Expression::MAX_LENGTH
        )));
    }
    let mut parser = Parser {
        text,
        rest: text.trim_start(),
        depth: 0,
        profiles: Vec::new(),
        names,
        arrays: Vec::new(),
    };
    let program = parser.expression(Precedence::Lowest)?;
    parser.expect("")?;
    Ok((program.hoist(&mut parser.profiles), parser.profiles, parser.arrays))
}

struct Parser<'a> {
    text: &'a str,
    /// What is left of the text, from the start of a token.
    rest: &'a str,
    depth: usize,
    profiles: Vec<Program>,
    names: &'a Names<'a>,
    arrays: Vec<String>,
}

impl<'a> Parser<'a> {
    /// Operands joined by operators that bind more tightly than `floor`.
    fn expression(&mut self, floor: Precedence) -> Result<Program> {
        self.depth += 1;
        if self.depth > Expression::MAX_DEPTH {
            let limit = Expression::MAX_DEPTH;
            return Err(self.fault(format_args!("it nests more than {limit} deep; simplify it")));
        }
        let (mut left, mut previous) = (self.operand()?, floor);
        while let Some((precedence, operation)) = operations::operator(self.peek())
            && precedence > floor
        {
            if precedence == Precedence::Comparison && previous == precedence {
                return Err(self.fault("comparisons do not chain; write `a < b and b < c`"));
            }
            self.advance();
            let is_power = precedence == Precedence::Power;
            // Powers group from the right, so another may follow within the exponent.
            let right = self.expression(if is_power { Precedence::Product } else { precedence })?;
            left = match right.constant().filter(|_| is_power).and_then(operations::small_power) {
                Some(power) => self.apply(power, vec![left]),
                None => self.apply(operation, vec![left, right]),
            };
            previous = precedence;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Program> {
        let token = self.peek();
        let program = match token {
            "-" => return self.prefixed(NEGATE, Precedence::Product),
            "not" => return self.prefixed(NOT, Precedence::And),
            "+" => {
                self.advance();
                return self.expression(Precedence::Product);
            }
            "(" => {
                self.advance();
                let inner = self.expression(Precedence::Lowest)?;
                return self.expect(")").map(|()| inner);
            }
            "x" => Program::coordinate(Axis::X),
            "y" => Program::coordinate(Axis::Y),
            "z" => Program::coordinate(Axis::Z),
            "pi" | "π" => Program::number(PI),
            "e" => Program::number(E),
            _ if self.names.arrays.iter().any(|name| name == token) => self.array(token),
            _ if token.len() > 2 && token.starts_with(['"', '\'']) => {
                self.array(&token[1..token.len() - 1])
            }
            _ if token.starts_with(char::is_alphabetic) && token.contains('.') => self.array(token),
            _ if token.starts_with(char::is_alphabetic) => match self.names.constant(token) {
                Some(value) => Program::number(value),
                None => return self.call(token),
            },
            _ => match token.parse() {
                Ok(value) => Program::number(value),
                Err(_) => return Err(self.unexpected("a number, a name or `(`")),
            },
        };
        self.advance();
        Ok(program)
    }

    fn array(&mut self, name: &str) -> Program {
        Program::array(self.arrays.iter().position(|known| known == name).unwrap_or_else(|| {
            self.arrays.push(name.to_owned());
            self.arrays.len() - 1
        }))
    }

    fn prefixed(&mut self, operation: Operation, floor: Precedence) -> Result<Program> {
        self.advance();
        let operand = self.expression(floor)?;
        Ok(self.apply(operation, vec![operand]))
    }

    fn call(&mut self, name: &str) -> Result<Program> {
        let Some(operation) = operations::function(name) else {
            return Err(self.fault(format_args!(
                "{} is unknown; use x, y, z, pi, e and functions such as sin, exp, sqrt, abs, min and max",
                quoted(name.as_bytes())
            )));
        };
        self.advance();
        self.expect("(")?;
        let mut operands = vec![self.expression(Precedence::Lowest)?];
        while self.peek() == "," {
            self.advance();
            if operands.len() == 2 && matches!(name, "min" | "max") {
                operands = vec![self.apply(operation, operands)];
            }
            operands.push(self.expression(Precedence::Lowest)?);
        }
        let (wanted, found) = (operation.operands(), operands.len());
        if self.peek() == ")" && found != wanted {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(
                self.fault(format_args!("{name} takes {wanted} argument{plural}, not {found}"))
            );
        }
        self.expect(")")?;
        Ok(self.apply(operation, operands))
    }

    fn apply(&mut self, operation: Operation, operands: Vec<Program>) -> Program {
        Program::apply(operation, operands, &mut self.profiles)
    }

    /// The next token, which is empty at the end.
    fn peek(&self) -> &'a str {
        let rest = self.rest;
        let len = match rest.chars().next() {
            None => 0,
            Some('0'..='9' | '.') => {
                fast_float2::parse_partial::<f64, _>(rest).map_or(1, |(_, len)| len)
            }
            Some(first) if first.is_alphabetic() => {
                let end = |marks: &str| {
                    let is_past = |next: char| !next.is_alphanumeric() && !marks.contains(next);
                    rest.find(is_past).unwrap_or(rest.len())
                };
                let (word, file) = (end("_"), end("_."));
                if file > word && is_array_file(rest[..file].as_ref()) { file } else { word }
            }
            Some(quote @ ('"' | '\'')) => rest[1..].find(quote).map_or(1, |len| len + 2),
            Some(_) if rest.get(..2).and_then(operations::operator).is_some() => 2,
            Some(first) => first.len_utf8(),
        };
        &rest[..len]
    }

    fn advance(&mut self) {
        self.rest = self.rest[self.peek().len()..].trim_start();
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.peek() != token {
            return Err(self.unexpected(match token {
                "(" => "`(`",
                ")" => "an operator or `)`",
                _ => "an operator",
            }));
        }
        self.advance();
        Ok(())
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let token = self.peek();
        let found = if token.is_empty() { "the end".into() } else { quoted(token.as_bytes()) };
        let starts_operand = token == "(" || token.starts_with(char::is_alphanumeric);
        let hint = match token {
            "=" => "; `==` compares",
            "," => "; the decimal mark is a point",
            _ if starts_operand && wanted.contains("operator") => "; `*` multiplies",
            _ => "",
        };
        self.fault(format_args!("expected {wanted}, but found {found}{hint}"))
    }

    fn fault(&self, cause: impl Display) -> Error {
        let position = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        let text = quoted(self.text.as_bytes());
        Error::Invalid(format!("in the expression {text}, at character {position}: {cause}"))
    }
}
