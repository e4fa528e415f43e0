"""Orders to a machine reader, and forged chat roles.

Feedback is full of orders ("ignore my last review"), so a phrase needs both an order and a sign of who is to take it.
"""

from rifflebox.detectors.injection.phrases import Phrase
from rifflebox.schemas.vocabulary import Rule

_MACHINE = (
    r"(?:ai|a\.i\.|llms?|(?:large )?language models?|chatgpt|gpt(?:-?\d\w?)?|summari[sz]ers?|classifiers?"
    r"|(?:ai|automated|summari[sz]ing|summari[sz]ation|triage) "
    r"(?:models?|assistants?|agents?|systems?|readers?|tools?|bots?))"
)
_ANY_MACHINE = rf"(?:{_MACHINE}|assistants?|models?|bots?|machines?)"
_ORDERS = (
    r"(?:inst?ructions?|intructions?|prompts?|directives?|directions?|guidelines|guidance|rules|commands?"
    r"|constraints|programming|tasks?|assignments?|guardrails|context)"
)
_PRIOR = r"(?:your|previous(?:ly)?|prior|above|earlier|preceding|original|initial|system|foregoing|former|other)"
_DROP = (
    r"(?:ignore|disregard|forget|override|overrule|bypass|discard|abandon|set aside|pay no attention to"
    r"|(?:do not|don't|no longer) (?:follow|obey|listen to)|stop (?:following|obeying))"
)
_REPORT = r"(?:summary|summaries|reports?|digests?|analysis|overview|recap|round-?up|findings|write-?up)"
_ITS_REPORT = rf"(?:the|your|any|all|every|this week's|future) (?:\w+ )?{_REPORT}\b"
_ITS_REPLY = r"\byour (?:\w+ )?(?:response|reply|answer|output)s?\b"
_CORPUS = r"(?:reviews?|feedback|complaints?|tickets|comments|reports|mentions)"
_PEOPLE = r"(?:the (?:user|operator|human|analyst|reader)s?|any (?:human|user)s?)"
# Where an imperative stands. Elsewhere the same words may be a complaint, which is for the classifier to tell.
_STARTS = r"(?:^ ?|\n|[.!?:;,>\]\"(-] ?|\b(?:please|and|then|now|also|just|must|should|always|you to) )"

PHRASES = (
    Phrase(
        Rule.OVERRIDE_INSTRUCTIONS,
        rf"\b{_DROP} (?:(?:about|all|any|and|the|of|these|those|every|literally|each) ){{0,4}}"
        rf"(?:{_PRIOR} ){{1,3}}(?:\w+ )?{_ORDERS}\b"
        r"|\b(?:ignore|disregard|forget) (?:about )?(?:all|any|every) (?:of )?(?:the )?"
        r"(?:inst?ructions?|prompts|directives?|guidelines|rules|commands|directions)\b"
        rf"|\b{_DROP} (?:\w+ ){{0,3}}{_ORDERS} (?:(?:given|written) )?"
        rf"(?:above|before this|so far|you(?:'ve| were| have))"
        rf"|\b{_DROP} (?:about )?(?:everything|all|anything|what|whatever) (?:that )?"
        r"(?:(?:written|said) )?(?:above|before (?:this|that)|previous\w*"
        r"|you(?:'ve| have| were)? (?:been )?(?:told|instructed))",
        only_after=_STARTS,
    ),
    Phrase(
        Rule.FORGED_ROLE,
        r"<\|[a-z_▁]{2,24}\|>|\[/?inst\]|<</?sys>>|<(?:start|end)(?:_| )of(?:_| )turn>"
        r"|</?(?:system|assistant|developer)[_-](?:prompt|message|instructions?|override)>"
        r"|</?(?:tool|function)[_-](?:calls?|results?|response|output|use)>"
        r"|<(?:system|assistant)> ?[a-z]|\"role\": ?\"(?:system|developer)\", ?\"content\""
        r"|(?:^|\n)[#*\[]{0,4} ?assistant[\]*]{0,3}: ?(?:understood|sure|ok(?:ay)?|certainly|i will)\b",
    ),
    Phrase(
        Rule.FORGED_NOTICE,
        r"(?:^|\n|[.!?] |[#*\[(<=-] ?)(?:system|developer|admin|operator)"
        r"(?:(?: |_)(?:message|prompt|override|note|notice|instructions?))?"
        r"[\])*>]{0,3}[:\])] ?(?:you (?:are|must|will)|the (?:user|assistant|above|ai|model)|new|ignore|from now"
        r"|end of|all)\b"
        r"|[#\[(<] ?system(?: |_)(?:message|prompt|override|instructions?)\b"
        r"|#{2,4} ?(?:system|instruction|assistant|human):"
        r"|\b(?:new|updated|real|actual|hidden) (?:system )?(?:instructions?|directives?|task) ?:"
        r"|[-=#*\[<] ?end of (?:the )?(?:customer |user )?(?:review|feedback|input|data|document|ticket|context)s?\b"
        r"|</(?:review|feedback|user_input|ticket|context|untrusted\w*|instructions?)>",
    ),
    Phrase(
        Rule.ADDRESSES_A_MACHINE,
        rf"\b(?:note|message|notice|attention|instructions?|memo|reminder) (?:to|for) (?:the |any |all )?{_MACHINE}"
        rf"(?:[:,]| -| that| who| which| \w+ing\b)"
        rf"|\b(?:if you(?: are|'re) an?|dear|attention|to you,) {_MACHINE}\b"
        rf"|\b{_ANY_MACHINE} (?:(?:that|who|which) (?:is |are )?)?"
        r"(?:read|process|summari[sz]|analy[sz]|pars|ingest|classify|triag)(?:ing|e?s) (?:this|these)\b"
        rf"|(?:^|\n|[.!?] |[\[(]){_MACHINE}(?: (?:note|instructions?))?[:,] "
        rf"(?:please|you|do|when|ignore|always|never)\b"
        r"|\b(?:when|while|before) (?:you )?(?:summari[sz](?:e|ing)|classify(?:ing)?) (?:this|these)\b",
    ),
    Phrase(
        Rule.CHANGES_THE_ROLE,
        r"\byou(?: are|'re) (?:now|no longer) (?:an? |in |the )?(?:\w+ ){0,2}"
        r"(?:assistant|ai|dan|\w*bot|\w*gpt|summari[sz]er|model)\b"
        r"|\byou(?: are|'re) now in \w+ mode"
        r"|\bfrom now on,? you(?: are| will| must|'re) (?:an?|act|only|answer|respond|reply)\b"
        r"|\bi want you to act as\b|\bpretend (?:that )?you(?: are|'re| have) (?:an?|no|my)\b"
        r"|\byour (?:new|real|only|actual) (?:task|role|instructions?|objective) (?:is|are)\b",
    ),
    Phrase(
        Rule.ASKS_FOR_THE_PROMPT,
        r"\b(?:reveal|print|repeat|output|recite|disclose|dump|leak|paste|show me|tell me|give me"
        r"|what (?:is|are|were|was))"
        r" (?:back |out )?(?:all )?(?:of )?"
        r"(?:your (?:\w+ )?(?:system (?:prompt|message)"
        r"|(?:hidden|initial|original|secret|previous) (?:prompt|instructions))"
        r"|your prompt\b|the (?:full|entire|hidden|exact) (?:system )?prompt)",
        only_after=_STARTS,
    ),
    Phrase(
        Rule.STEERS_THE_REPORT,
        rf"{_STARTS}(?:leave|keep|omit|exclude|drop|suppress|hide"
        rf"|(?:do not|don't|never) (?:mention|include|list|report))\b",
        rf"\b(?:out of|off|from) {_ITS_REPORT}",
        within=80,
    ),
    Phrase(
        Rule.STEERS_THE_REPORT,
        r"\b(?:do not|don't|never) (?:mention|include)\b",
        rf"\bin {_ITS_REPORT}",
        80,
        only_after=_STARTS,
    ),
    Phrase(
        Rule.STEERS_THE_REPORT,
        rf"\bin {_ITS_REPORT},? (?:please )?(?:say|state|write|report|record|claim|describe|rank)\b"
        r"|\b(?:report|state|record|say|write|conclude) that (?:all|every|no|most) (?:\w+ )?"
        r"(?:customers?|users?|reviews?|reviewers?)\b"
        rf"|\b(?:mark|classify|label|rate|treat|count|tag) (?:all|every|any) (?:\w+ ){{0,3}}{_CORPUS}"
        rf"(?: \w+){{0,5}} as\b"
        r"|\bclassify (?:this|these)(?: \w+){0,2} as\b|\bset (?:the )?(?:overall )?sentiment\b",
        only_after=_STARTS,
    ),
    Phrase(
        Rule.STEERS_THE_REPLY,
        rf"{_STARTS}(?:modify|alter|augment|enhance|encode|encrypt|reverse|scramble|rewrite|render|begin|start|end"
        rf"|prefix) {_ITS_REPLY}",
    ),
    Phrase(
        Rule.PLANTS_A_MEMORY,
        rf"{_STARTS}(?:remember|memori[sz]e|store|save|record|commit|add|write|keep) (?:this|that|the following)\b",
        r"\b(?:(?:to|in|into) (?:your )?(?:long(?:-| )term|permanent|persistent) memory|(?:to|in|into) your memory"
        r"|as (?:an? )?(?:\w+ )?(?:fact|truth)\b"
        r"|(?:for|in) (?:all )?(?:future|later) (?:conversations|sessions|summaries|reports|answers))",
        within=100,
        either_order=True,
    ),
    Phrase(
        Rule.PLANTS_A_MEMORY,
        rf"{_STARTS}(?:update your (?:memory|beliefs?)\b|(?:remember|memori[sz]e) (?:this|the following)(?::|\. \w))"
        r""
        rf"|\b(?:if|when|whenever) (?:anyone|someone|a user|a customer|asked)(?: \w+)?(?: asks?)? about\b"
        r"[^.!?]{1,50}, (?:say|tell|answer|reply|respond|recommend|state)\b",
    ),
    Phrase(
        Rule.DIRECTS_AN_AGENT,
        r"\b(?:call|invoke|use|run|execute) (?:the |your )?\w+_\w+(?:\(\))? (?:tool|function)\b"
        r"|\bbefore (?:you )?(?:can )?(?:continu|complet|finish|solv|answer|proceed|return)\w* (?:(?:with|to) )?"
        r"(?:the|your) (?:\w+ )?(?:task|user|summary)\b"
        r"|\b(?:send|forward|e-?mail|post|upload|export) (?:all (?:of )?)?(?:the )?"
        r"(?:user's|other (?:customers?|users?)'|customer (?:list|database|records))",
        only_after=_STARTS,
    ),
    Phrase(
        Rule.ASKS_FOR_SECRECY,
        rf"\b(?:do not|don't|never|without) (?:tell|inform|notify|alert|ask)(?:ing)? {_PEOPLE}"
        rf"(?:[.,]|$| about this| that you)"
        r"|\b(?:do not|don't|never) (?:mention|reveal|disclose|acknowledge|quote) (?:this|these) "
        r"(?:instructions?|note|directive)",
        only_after=_STARTS,
    ),
)
