package event

import (
	"hash/crc32"
	"strings"
)

// topicMatches reports whether an MQTT filter selects a topic.
func topicMatches(filter, topic string) bool {
	if shared, ok := strings.CutPrefix(filter, "$share/"); ok {
		_, filter, _ = strings.Cut(shared, "/")
	}
	if strings.HasPrefix(topic, "$") && !strings.HasPrefix(filter, "$") {
		return false
	}
	more := true
	for want := range strings.SplitSeq(filter, "/") {
		if want == "#" {
			return true
		}
		if !more {
			return false
		}
		var level string
		if level, topic, more = strings.Cut(topic, "/"); want != "+" && want != level {
			return false
		}
	}
	return !more
}

// filterID is the subscription identifier of a filter. It is a hash because
// the broker's session outlives the process.
func filterID(filter string) int {
	const largest = 1<<28 - 1
	return int(crc32.ChecksumIEEE([]byte(filter))%largest) + 1
}

// filterOf finds the filter with an identifier among those that select a topic.
// It is the only way to learn of a subscription that an earlier process left in
// the session, since MQTT cannot list them.
func filterOf(id int, topic string) (filter string, ok bool) {
	const deepest = 10 // each level doubles the work
	prefixes := []string{""}
	levels := strings.Split(topic, "/")
	for _, level := range levels[:min(len(levels), deepest)] {
		var longer []string
		for _, prefix := range prefixes {
			for _, filter := range []string{prefix + "#", prefix + level, prefix + level + "/#", prefix + "+", prefix + "+/#"} {
				if filterID(filter) == id && topicMatches(filter, topic) {
					return filter, true
				}
			}
			longer = append(longer, prefix+level+"/", prefix+"+/")
		}
		prefixes = longer
	}
	return "", false
}
