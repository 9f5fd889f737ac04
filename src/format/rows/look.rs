//! What a workbook's number format adds to a cell's value.

use calamine::Style;

pub enum Look {
    General,
    /// At least this many digits before and after the point: `00000`, `#,##0.00`.
    Padded(usize, usize),
    /// Digits set into text, with `None` for each digit: `00000-0000`.
    Template(Vec<Option<char>>),
    /// A date that shows its time, midnight included.
    Clock,
    /// A date in some locales, and a time in others.
    DayOrClock,
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Code(char),
    Literal(char),
}

use Token::{Code, Literal};

impl Look {
    pub fn of(style: &Style) -> Self {
        let Some(format) = &style.number_format else { return Self::General };
        // The East Asian built-in formats come without a code.
        match (format.format_id, format.format_code.as_str()) {
            (Some(32 | 33), "General") => Self::Clock,
            (Some(34 | 35 | 52 | 53 | 55 | 56), "General") => Self::DayOrClock,
            (_, code) => Self::of_tokens(&tokens(code)),
        }
    }

    fn of_tokens(tokens: &[Token]) -> Self {
        let has = |codes: &str| tokens.iter().any(|token| matches!(token, Code(code) if codes.contains(*code)));
        if has("hHsS") {
            return Self::Clock;
        }
        let is_digit = |token: &Token| matches!(token, Code('0' | '#' | '?'));
        let bounds = tokens.iter().position(is_digit).zip(tokens.iter().rposition(is_digit));
        let Some((first, last)) = bounds.filter(|_| !has("%Ee/")) else { return Self::General };
        if let Some(point) = tokens.iter().position(|token| *token == Code('.')) {
            return Self::Padded(zeros(&tokens[..point]), zeros(&tokens[point..]));
        }
        let digits = &tokens[first..=last];
        let (front, rest) = digits.split_at(digits.iter().position(|token| matches!(token, Literal(_))).unwrap_or(0));
        // Text between optional digits only groups them, as in `# ##0`.
        if front.is_empty() || rest.iter().any(|token| matches!(token, Code(code) if *code != '0')) {
            return Self::Padded(zeros(digits), 0);
        }
        let rest = rest.iter().map(|token| if let Literal(literal) = token { Some(*literal) } else { None });
        Self::Template(std::iter::repeat_n(None, zeros(front).max(1)).chain(rest).collect())
    }
}

fn zeros(tokens: &[Token]) -> usize {
    tokens.iter().filter(|token| **token == Code('0')).count().min(30)
}

/// Those of the first section, which is for positive numbers.
fn tokens(code: &str) -> Vec<Token> {
    let (mut tokens, mut rest) = (Vec::new(), code.chars());
    while let Some(character) = rest.next() {
        match character {
            ';' => break,
            '"' => tokens.extend(rest.by_ref().take_while(|c| *c != '"').map(Literal)),
            '\\' => tokens.extend(rest.next().map(Literal)),
            // Colours, conditions and locales.
            '[' => _ = rest.find(|c| *c == ']'),
            // Padding, by the character that follows.
            '_' | '*' => _ = rest.next(),
            ' ' | '-' | '+' | '(' | ')' | ':' => tokens.push(Literal(character)),
            _ => tokens.push(Code(character)),
        }
    }
    tokens
}
