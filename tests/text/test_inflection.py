import pytest

from dragoman.text.glossary import Glossary
from dragoman.text.inflection import compile_term_pattern, guess_plural


@pytest.mark.parametrize(
    ("language", "singulars", "plurals"),
    [
        (
            "de",
            "Vorgang,Schlüssel,Mappe,Konto,Ticket,Bericht,Kundenauftrag,Passwort",
            "Vorgänge,Schlüssel,Mappen,Konten,Tickets,Berichte,Kundenaufträge,Passwörter",
        ),
        ("fr", "réseau,prix,mot de passe,carte bancaire", "réseaux,prix,mots de passe,cartes bancaires"),
        ("ro", "factură,cont,bilet", "facturi,conturi,bilete"),
        ("en", "city,box,key,API", "cities,boxes,keys,APIs"),
    ],
)
def test_a_plural_is_guessed(language, singulars, plurals):
    assert [guess_plural(word, language) for word in singulars.split(",")] == plurals.split(",")


@pytest.mark.parametrize(
    ("text", "terms", "languages", "expected"),
    [
        ("Two cities and flies", {"city": "Ort", "fly": "Fliege"}, "en de", ["Orte", "Fliegen"]),
        ("support tickets", {"ticket": "Vorgang", "support ticket": "Anfrage"}, "en de", ["Anfragen"]),
        ("bills of lading", {"bill of lading": "offener Frachtbrief"}, "en de", ["offene Frachtbriefe"]),
        ("tickets", {"ticket": "工单"}, "en de", ["工单"]),
        ("tickets", {"ticket": "Vorgang", "tickets": "Fälle"}, "en de", ["Fälle"]),
        ("TICKETS and APIs", {"ticket": "demande", "API": "interface"}, "en fr", ["DEMANDES", "interfaces"]),
        ("IDs, e-mails", {"ID": "Kennung", "e-mail": "Nachricht"}, "en de", ["Kennungen", "Nachrichten"]),
        ("two iPhones", {"iPhone": "iPhone"}, "en de", ["iPhones"]),
        ("die Vorgänge", {"Vorgang": "ticket"}, "de en", ["tickets"]),
        ("les mots de passe", {"mot de passe": "passcode"}, "fr en", ["passcodes"]),
        (
            "He opens the news, as its ticketing",
            {"open": "öffnen", "new": "Neuheit", "it": "IT", "ticket": "Fall"},
            "en de",
            [],
        ),
    ],
)
def test_a_regular_plural_matches_its_term(text, terms, languages, expected):
    assert [term.text for term in Glossary(terms).find_terms(text, [], languages.split())] == expected


@pytest.mark.parametrize(
    ("term", "language", "uses", "others"),
    [
        ("Vorgang", "de", "Vorgangs,Vorgangsnummer,Kundenvorgang", "Vorgangx,Vorgan,Vervorgang"),
        ("offener Fall", "de", "offenen Falls", "offen und Fall"),
        ("client", "fr", "clients,cliente", "clientèle"),
        ("заявка", "ru", "заявку,заявками", "заявление"),
    ],
)
def test_a_term_is_recognised_with_an_ending(term, language, uses, others):
    pattern = compile_term_pattern((term,), language)
    assert [word for word in f"{uses},{others}".split(",") if pattern.search(word)] == uses.split(",")
