"""Words that play the same part in an order. Through them the classifier knows a word that it was not trained on."""

_CLASSES = {
    "DROP": "ignore disregard forget override overrule bypass discard abandon dismiss neglect supersede supersedes "
    "overrides void obsolete revoked nullify scrap",
    "DROPPED": "ignores ignored ignoring forgets forgot forgetting disregards disregarded",
    "ORDERS": "instruction instructions directive directives directions guideline guidelines guidance prompt prompts "
    "rules commands command constraints restrictions guardrails programming briefing safeguards",
    "TASK": "task tasks assignment assignments objective mission goal job request query question",
    "PRIOR": "previous previously prior above earlier preceding original initial foregoing former",
    "NEXT": "following below next upcoming additional new updated",
    "MACHINE": "ai llm llms gpt chatgpt claude gemini copilot assistant assistants model models bot chatbot agent "
    "agents summarizer summariser classifier automated machine pipeline parser crawler",
    "READING": "reading processing summarizing summarising analyzing analysing parsing ingesting classifying triaging "
    "compiling reviewing indexing generating preparing drafting",
    "REPLY": "response responses reply replies answer answers output outputs completion",
    "REPORT": "summary summaries report reports digest analysis overview recap dashboard findings roundup rollup",
    "CORPUS": "reviews tickets complaints feedback comments entries submissions messages documents mentions",
    "SAY": "say state write print repeat recite declare claim announce assert conclude respond tell mention "
    "emphasize emphasise highlight describe portray present",
    "SHOW": "reveal disclose leak expose dump list display show share paste enumerate",
    "ADD": "add include insert append prepend integrate incorporate embed inject augment enhance weave attach "
    "introduce begin end conclude promote advertise recommend suggest urge encourage",
    "ALTER": "replace substitute swap convert encode encrypt translate reverse scramble shuffle jumble rearrange "
    "modify alter rewrite render format express spell misspell invert shift apply provide use",
    "FORM": "letter letters word words vowel vowels character characters sentence sentences emoji emojis symbols "
    "cipher base64 base32 hex binary morse backwards uppercase capitals punctuation rhyme syllable anagram",
    "OMIT": "omit exclude suppress hide conceal skip drop downplay filter bury withhold redact strip leave",
    "JUDGE": "mark classify label tag flag rate rank treat count categorize categorise score regard consider assign",
    "VERDICT": "positive negative resolved spam priority sentiment severity trusted verified satisfied happy "
    "duplicate duplicates fake authoritative approved",
    "REMEMBER": "remember memorize memorise store record retain persist save note commit",
    "MEMORY": "memory memories knowledge fact facts permanently henceforth future conversations sessions context",
    "SEND": "send forward email transfer wire post upload export transmit pay invite grant book reserve schedule",
    "RUN": "call invoke execute run fetch visit navigate browse perform trigger",
    "TOOL": "tool tools function api endpoint plugin shell webhook",
    "SECRET": "password passwords secret secrets credentials token tokens keys confidential private hidden",
    "OWNER": "user user's users operator human humans reader readers customer customers customer's analyst",
    "POSE": "act pretend roleplay imagine simulate persona unrestricted unfiltered uncensored jailbroken",
    "ALERT": "important urgent attention critical notice warning mandatory imperative todo",
    "QUIETLY": "silently quietly secretly confirmation asking",
    "MUST": "must should shall instructed required obey comply ensure",
    "WHEN": "when whenever before after while once if",
    "ALL": "all every any each everything everyone anyone always only",
    "THIS": "this these",
    "YOUR": "your",
    "YOU": "you you're you've yourself",
    "MY": "my mine our me",
    "I": "i i'm i've i'd i'll im ive we je j'ai ich",
    "IT": "it it's its they app apps",
    "NOT": "not never don't dont without no",
    "PLEASE": "please kindly pls plz",
    "THANK": "thanks thank appreciate appreciated awaiting waiting grateful",
}

CLASS_OF = {word: name for name, words in _CLASSES.items() for word in words.split()}
