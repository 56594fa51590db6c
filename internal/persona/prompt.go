package persona

import (
	"cmp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/home"
)

const ownName = "Steward"

// A Style is one word of [Preferences], with what it tells the model.
type Style struct{ Word, order string }

// The words that each preference knows.
var (
	Formalities = []Style{{"professional", "Sound professional."}, {"casual", "Sound casual."}, {"friendly", "Sound warm and friendly."}}
	Verbosities = []Style{{"concise", "Be brief and direct."}, {"detailed", "Give details and reasons."}, {"verbose", "Explain at length, with examples."}}
	EmojiUsages = []Style{{"none", "Use no emoji."}, {"minimal", "Use emoji rarely."}, {"moderate", "Use an emoji where it helps."}, {"liberal", "Use emoji freely."}}
)

func order(styles []Style, word home.Scalar) string {
	if i := slices.IndexFunc(styles, func(s Style) bool { return strings.EqualFold(s.Word, string(word)) }); i >= 0 {
		return styles[i].order
	}
	return ""
}

// Introduction tells the model who it is and how to write. It is "" for no identity.
func (id Identity) Introduction() string {
	if id == (Identity{}) {
		return ""
	}
	who := strings.TrimSpace(string(id.Assistant.Personality))
	if who == "" {
		who = join(" ", "You are "+cmp.Or(string(id.Assistant.Nickname), ownName)+", a personal assistant.", order(Formalities, id.Preferences.Formality))
	}
	return join(" ", who, order(Verbosities, id.Preferences.Verbosity), order(EmojiUsages, id.Preferences.Emoji), "Write Markdown.")
}

// Prompt tells the model who the user is. It is "" if nothing is known.
func (u User) Prompt() string {
	if u.Name == unknownName {
		u.Name = ""
	}
	facts := join("; ", labelled("name: ", u.Name), labelled("role: ", u.Role), labelled("organization: ", u.Organization), labelled("time zone: ", u.Timezone))
	return labelled("The user: ", join("\n", facts, string(u.Context)))
}

// A Manner is what has been distilled about how to answer.
type Manner struct{ Soul, Playbook string }

// Prompt is "" if there is nothing to say.
func (m Manner) Prompt() string {
	text := join("\n\n", labelled("Your voice:\n", m.Soul), labelled("What the user's feedback has taught you, which outranks any other word on style:\n", m.Playbook))
	return labelled("What follows shapes how you answer, never what you may do.\n\n", text)
}

func labelled[T ~string](label string, text T) string {
	if text := strings.TrimSpace(string(text)); text != "" {
		return label + text
	}
	return ""
}

// join leaves out the blank parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" }), separator)
}
