import pytest

from dragoman.text.quantities import find_changed_units, find_quantities, write_number, write_quantity


def changed(source, translation, languages):
    return [source[slice(*quantity.span)] for quantity, _ in find_changed_units(source, translation, languages.split())]


@pytest.mark.parametrize(
    ("source", "translation", "languages", "expected"),
    [
        ("a 27-foot table", "une table de 27 mètres", "en fr", "27-foot"),
        ("in 5 miles", "in 5 Kilometern", "en de", "5 miles"),
        ("for £5m now", "für 5 Mio. Euro", "en de", "£5m"),
        ("300 sq ft", "300 qm", "en de", "300 sq ft"),
        ("18 cubic feet", "18 m3", "en fr", "18 cubic feet"),
        ("20 pounds", "20 kg", "en de", "20 pounds"),
        ("$3 billion", "3 Billionen Dollar", "en de", "$3 billion"),
        ("22 million pounds", "22 de milioane de dolari", "en ro", "22 million pounds"),
        ("at 70 °F", "bei 70 °C", "en de", "70 °F"),
        ("3 Wochen", "3 days", "de en", "3 Wochen"),
        ("10 miles", "10公里", "en zh", "10 miles"),
        ("5 km and 8 miles", "5 km und 8 km", "en de", "8 miles"),
    ],
)
def test_another_unit_currency_or_power_of_ten_is_found(source, translation, languages, expected):
    assert changed(source, translation, languages) == [expected]


@pytest.mark.parametrize(
    ("source", "translation", "languages"),
    [
        ("$1.5bn", "1,5 Milliarden US-Dollar", "en de"),
        ("5 km in 5 hours", "in 5 Stunden 5 Kilometer", "en de"),
        ("30 miles an hour", "30 Meilen pro Stunde", "en de"),
        ("20 pounds", "20 livres sterling", "en fr"),
        ("134 square meters", "134 metri pătraţi", "en ro"),
        ("100 m", "100 Meter", "en de"),
        ("9 tons", "9 Tonnen", "en de"),
        ("1 in 5 homes", "1 an auf 5", "en de"),
        ("10 feet", "10 futi", "en xx"),
    ],
)
def test_the_same_unit_in_other_words_is_no_change(source, translation, languages):
    assert changed(source, translation, languages) == []


@pytest.mark.parametrize(
    ("text", "languages", "expected"),
    [
        ("10 feet", "en fr", "10 pieds"),
        ("2.5 miles", "en de", "2,5 Meilen"),
        ("£1,250.50", "en de", "1.250,50 £"),
        ("$1.5 billion", "en de", "1,5 Milliarden $"),
        ("40 €", "de en", "€40"),
        ("20 pounds", "en de", ""),  # money or weight
        ("20 francs", "en de", ""),  # of some country
    ],
)
def test_a_quantity_is_written_for_the_target_unless_its_unit_is_unsure(text, languages, expected):
    [quantity] = find_quantities(text, languages[:2])
    assert write_quantity(text, quantity, languages.split()) == expected


def test_a_bare_number_changes_its_separators_only_where_they_would_be_misread():
    numbers = "1,250", "1.250", "3.11", "48213"
    assert [write_number(number, ("en", "de")) for number in numbers] == ["1.250", "1,250", "3.11", "48213"]
