package event

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/testkit"
)

func FuzzAFilterMatchesAsItsRegexpWould(f *testing.F) {
	for _, filter := range []string{"home/+/door", "home/#", "#", "+/+", "home/hall/door/#", "/+"} {
		f.Add(filter, "home/hall/door")
		f.Add(filter, "$SYS/")
	}
	f.Fuzz(func(t *testing.T, filter, topic string) {
		if !utf8.ValidString(filter+" "+topic) || strings.HasPrefix(filter, "$share/") {
			return
		}
		pattern := ""
		for level := range strings.SplitSeq(filter, "/") {
			if level == "#" {
				pattern += "(/.*)?"
				break
			}
			if level == "+" {
				pattern += "/[^/]*"
			} else {
				pattern += "/" + regexp.QuoteMeta(level)
			}
		}
		hidden := strings.HasPrefix(topic, "$") && !strings.HasPrefix(filter, "$")
		want := !hidden && regexp.MustCompile("(?s)^"+pattern+"$").MatchString("/"+topic)
		testkit.Equal(t, topicMatches(filter, topic), want)
		testkit.Equal(t, topicMatches("$share/group/"+filter, topic), want)
	})
}
