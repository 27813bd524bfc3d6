"""A small typical file of each format of messages."""

PLURAL = "You have {n, plural, one {a letter} other {# letters}}."
TEXTS = {
    "json": f'{{\n  // menu\n  "a": ["Open the door.", 1, null],\n  "b": {{"c": "{PLURAL}"}},\n}}\n',
    "yaml": f"en:\n  a: &x Open the door. # menu\n  b: *x\n  c: '{PLURAL}'\n  d: >-\n    The house\n    is small.\n",
    "properties": "# menu\na = Open the door.\nb: The house of {0} \\\n    isn''t small.\n",
    "strings": '/* menu */\n"a" = "Open the \\"door\\".";\n"b" = "The house of %@ has %d doors.";\n',
    "android": """<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
  <string name="a">Don\\'t open <b>the door</b>, <xliff:g id="name">%s</xliff:g>.</string>
  <plurals name="b">
    <item quantity="one">%d letter</item>
    <item quantity="other">%d letters</item>
  </plurals>
</resources>
""",
    "xliff": f"""<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
  <file original="a" datatype="plaintext" source-language="en"><body>
    <trans-unit id="1"><source>Open <g id="1">the door</g>, <x id="2"/>.</source></trans-unit>
    <trans-unit id="2"><source>{PLURAL}</source><target/></trans-unit>
  </body></file>
</xliff>
""",
}
SAMPLES = {format: text.encode for format, text in TEXTS.items()}
