"""English stop words, which titles and search pass over. The reader knows only the negations. Model-written."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATIONS = _words("""
no not never none nothing nor neither without cannot cant dont doesnt didnt wont wouldnt isnt arent wasnt werent
hasnt havent hadnt couldnt shouldnt aint unable
""")

FUNCTION_WORDS = NEGATIONS | _words("""
a about above across actually after again against ago all almost along already also although always am among an and
another any anybody anymore anyone anything anyway anyways anywhere are around as at away back basically be because
been before being below besides between both but by can could coz cuz currently definitely did do does doing done down
during each either else enough especially etc even ever every everybody everyone everything far few finally for from
further had has have having he hence her here hers herself hes him himself his honestly how however i if ill im in
indeed instead into is it its itself ive just kind kinda least less let lets literally little lot lots many may maybe
me might mine more most much must my myself now of off often on once one ones only onto or other others otherwise our
ours out over own per perhaps pretty probably quite rather really right same seriously shall she shes should simply
since so some somebody somehow someone something sometimes somewhat soon still such tbh than that thats the their
theirs them themselves then there therefore theres these they theyre theyve this those tho though through thus till to
too totally truly u under unfortunately unless until up upon ur us very via was way we well were weve what whatever
whats when whenever where whether which while who whole whom whose why will with within would ya yeah yes yet you youll
your youre yours yourself youve yall absolutely completely extremely highly overall entirely fully possibly obviously
""")

# Any product can be called these, and any message can say these.
VAGUE = _words("""
app apps aap aaps ap apk application applications product platform software program thing things stuff experience
star stars rating rate rated review reviews use used using uses try trying tried get gets getting got go goes going
gone went make makes making made give gives giving gave given take think thought know knew feel feels say says saying
said see seems seem seemed look looks looking looked come comes coming came want wants wanted need needs needed hope
hoping hopefully wish guess mean able new first 1st second last next time times day days today moment point start
job idea concept keep keeps guys guy man bro dude people person life world bit big sure real true possible two
three four five ten zero lol lmao haha hahaha omg oh ah hmm hm um yo yep nope etc ok okay k okk oky fine alright meh
problem problems issue issues happen happens happened happening longer put find found future forward wait waiting
""")

PRAISE = _words("""
good great nice best better excellent amazing awesome wonderful fantastic perfect superb super brilliant love loved
loving loves lovely like liked likes liking cool wow beautiful fabulous outstanding incredible impressive impressed
enjoy enjoyed enjoying enjoyable happy glad fun interesting useful helpful recommend recommended favorite favourite
fav exciting excited satisfied decent gorgeous marvelous marvellous terrific splendid phenomenal neat dope
epic legendary promising congrats congratulations kudos bravo luck success greatest coolest nicest cute
rocks adore delighted pleased solid stellar gud gd nyc nyce nic nc osm awsm ossum luv gr8 op fab noice goat yay woah
""")

ABUSE = _words("""
bad worst worse terrible horrible awful poor useless trash garbage rubbish junk crap crappy shit shitty suck sucks
sucked hate hated hates dislike stupid dumb lame pathetic disgusting disappointed disappointing disappointment waste
wasted boring bored annoying annoyed frustrating frustrated ridiculous nonsense pointless worthless ugly mid ugh yuck
eww ew boo wtf fuck fucking damn hell joke sad unhappy angry dreadful lousy horrendous atrocious flop wack meh
""")

COURTESY = _words("""
hi hello hey hii hallo dear greetings morning afternoon evening sir madam team folks thank thanks thankyou thx thnx
ty tia please pls plz plse kindly help helps helping assist assistance advise advice appreciate appreciated grateful
regards sincerely cheers advance asap urgent urgently sorry welcome ideas suggestions suggestion thoughts greatly
fix solve resolve solution answer question tell hearing wishes bye goodbye
gracias muchas saludos hola merci bonjour cordialement danke obrigado obrigada grazie
""")

EMPTY_WORDS = FUNCTION_WORDS | VAGUE | PRAISE | ABUSE | COURTESY
