//! Names for what a sample holds, and what its titles say about their columns.

const CODES: &str = "id no nr nbr num number nummer numero code key ref reference zip postcode postal plz cep phone tel \
                     telephone mobile fax account acct konto iban sku ean isbn ssn routing invoice";
const CODE_ENDINGS: [&str; 3] = ["nummer", "nr", "code"];
const MONEY: &str = "amount amt price total cost fee balance salary net gross paid payment betrag preis summe netto \
                     brutto saldo montant prix importe importo precio valor bedrag eur usd gbp chf";
const MONEY_ENDINGS: [&str; 2] = ["betrag", "preis"];

/// In lower case, split at anything but letters and digits, and where a capital follows a small letter.
fn words(title: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in title.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The position of the last word that is in `list`, or has one of the `endings`.
fn last_of(title: &str, list: &str, endings: &[&str]) -> Option<usize> {
    let fits =
        |word: &String| list.split(' ').any(|known| known == word) || endings.iter().any(|end| word.ends_with(end));
    words(title).iter().rposition(fits)
}

/// The later word decides: `Payment No` is a code, and `Invoice Amount` is money.
pub(super) fn says_code(title: &str) -> bool {
    title.contains('#') || last_of(title, CODES, &CODE_ENDINGS) > last_of(title, MONEY, &MONEY_ENDINGS)
}

pub(super) fn says_money(title: &str) -> bool {
    !says_code(title) && last_of(title, MONEY, &MONEY_ENDINGS).is_some()
}

pub(super) fn says_date(title: &str) -> bool {
    last_of(title, "day due data fecha", &["date", "datum"]).is_some()
}

/// The title itself, if an expression can name it. Otherwise its words in camel case, if it has any.
pub(super) fn field_name(title: &str) -> Option<String> {
    let is_name =
        |name: &str| name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_name(title) {
        return Some(title.to_owned());
    }
    let mut name = String::new();
    for word in words(title) {
        let mut letters = word.chars();
        if !name.is_empty() {
            name.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        }
        name.extend(letters);
    }
    let prefixed = format!("column{name}");
    (!name.is_empty()).then(|| [name, prefixed].into_iter().find(|name| is_name(name))).flatten()
}

/// A file's name without its extension and numbers, such as a date. It is safe in a manifest, a path and a shell.
pub(super) fn pool_name(file_name: &str) -> String {
    let mut words = words(file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem));
    words.retain(|word| word.len() <= 24 && word.chars().all(|c| c.is_ascii_lowercase() || ('à'..='ſ').contains(&c)));
    words.truncate(3);
    if words.is_empty() { "records".to_owned() } else { words.join("-") }
}
