package main

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestNoticesHaveTheLicencesOfWhatIsLinkedAndNoOthers(t *testing.T) {
	text, err := notices("../help")
	if errors.Is(err, errNoGoLicence) {
		t.Skip(err)
	}
	testkit.Check(t, err)
	var names []string
	for _, heading := range regexp.MustCompile(`(?m)^={78}\n(\S+) .+\n={78}$`).FindAllStringSubmatch(text, -1) {
		names = append(names, heading[1])
	}
	testkit.Equal(t, names, []string{"Go", "github.com/spf13/cobra", "github.com/spf13/pflag"})
	testkit.Contains(t, text, "The Go Authors")
	testkit.Contains(t, text, "Apache License")
}

func TestNoticesCoverTheReleasesTargets(t *testing.T) {
	testkit.Contains(t, testkit.ReadFile(t, "../../../.goreleaser.yaml"), "targets: ["+strings.Join(targets, ", ")+"]")
}
