package recall

import "strings"

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

// stopWords say nothing of a text's subject: grammar, courtesies, and the
// words that frame a question.
var stopWords = set(`
	a an the this that these those some any each every all both either other another such same own
	i me my mine myself we us our ours ourselves you your yours yourself he him his himself
	she her hers herself it its itself they them their theirs themselves s t d m ll re ve
	am is are was were be been being do does did doing done have has had having
	will would shall should can could may might must
	what which who whom whose when where why how
	and or but nor if then than because as so while whether though although
	of at by for with about against between into through during before after above below
	to from up down in out on off over under towards toward
	not no very too also just only again ever still more most much many there here now really
	hello hi hey thanks thank please ok okay yes yeah bye goodbye oh wow
	kind kinds type types sort thing things something anything likely
	tell told say said mention mentioned remember recall`)

// smallTalk is worth searching for, but is no subject on its own.
var smallTalk = set(`good morning afternoon evening night great nice cool fine sure help go ahead continue`)

var firstPerson = set(`i me my mine myself`)

var secondPerson = set(`you your yours`)

// timeWords place an event in time.
var timeWords = set(`
	yesterday today tonight tomorrow ago last next recently since
	week weeks weekend month months year years
	monday tuesday wednesday thursday friday saturday sunday
	january february march april june july august september october november december`)

// irregular maps the forms that a stemmer cannot reduce to their bases.
var irregular = func() map[string]string {
	bases := map[string]string{}
	for entry := range strings.FieldsSeq(`
		become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought
		catch:caught choose:chose,chosen come:came draw:drew,drawn drink:drank,drunk drive:drove,driven
		eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown
		forget:forgot,forgotten get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown
		hear:heard hide:hid,hidden hold:held keep:kept know:knew,known lead:led learn:learnt lend:lent
		lose:lost make:made mean:meant meet:met pay:paid ride:rode,ridden run:ran see:saw,seen
		sell:sold send:sent shoot:shot sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent
		stand:stood steal:stole,stolen swim:swam take:took,taken teach:taught think:thought
		throw:threw,thrown understand:understood wake:woke wear:wore,worn win:won write:wrote,written
		child:children foot:feet man:men mouse:mice person:people tooth:teeth woman:women`) {
		base, forms, _ := strings.Cut(entry, ":")
		for form := range strings.SplitSeq(forms, ",") {
			bases[form] = base
		}
	}
	return bases
}()
