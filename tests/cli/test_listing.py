"""Commands that list."""

from docs.generate import all_commands


def test_a_listing_is_the_same_with_and_without_the_word_list(cli, demo_store):
    listings = [name.removesuffix(" list") for name in all_commands() if name.endswith(" list")]
    assert {"concepts", "themes", "beliefs", "residuals", "proposals", "quarantine", "tokens"} <= set(listings)
    for name in listings:
        short, long = (cli(name, *word, "--store", demo_store, "--format", "json") for word in ([], ["list"]))
        assert (short.code, short.out) == (0, long.out), name
