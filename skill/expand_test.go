package skill_test

import (
	"testing"

	"github.com/steward/steward/skill"
)

func TestExpand(t *testing.T) {
	for _, c := range []struct{ body, arguments, want string }{
		{"<$1> <$2>", `"Ada L" French`, "<Ada L> <French>"},
		{"<$0> <$1>", "a b", "<a> <b>"},
		{"<$ARGUMENTS[0]> <$1>", "a b", "<a> <b>"},
		{"<$ARGUMENTS>", ` "a b"  c `, `<"a b"  c>`},
		{"<$ARGUMENTS>", "", "<>"},
		{"$1 $2", "$2 $ARGUMENTS", "$2 $ARGUMENTS"},
		{"$1 costs $1.50, $0.99 or $1,000.", "tea", "tea costs $1.50, $0.99 or $1,000."},
		{"Greet $1.", "Ada", "Greet Ada."},
		{"$1 $7 $99999999999999999999", "a", "a $7 $99999999999999999999"},
		{`awk '{print \$0, \$1}' $1 \$ARGUMENTS`, "log", "awk '{print $0, $1}' log $ARGUMENTS"},
		{"No placeholder", "a b", "No placeholder\n\nARGUMENTS: a b"},
		{"Spend $100 on $ARGUMENTS_X", "tea", "Spend $100 on $ARGUMENTS_X\n\nARGUMENTS: tea"},
		{"No placeholder", "", "No placeholder"},
		{"<$1> <$2> <$3>", `'a "b"' "" c\ d`, `<a "b"> <> <c d>`},
		{"<$1> <$2> <$3>", `don't won't 5"`, `<don't> <won't> <5">`},
		{"<$1> <$2>", `C:\tmp\x --to='a b'`, `<C:\tmp\x> <--to=a b>`},
	} {
		if got := (skill.Skill{Body: c.body}).Expand(c.arguments); got != c.want {
			t.Errorf("%q with %q gives %q, want %q", c.body, c.arguments, got, c.want)
		}
	}
}
