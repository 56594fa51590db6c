package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/recall"
)

// A sample is one long conversation of LoCoMo, and the questions about it.
type sample struct {
	ID           string                     `json:"sample_id"`
	Conversation map[string]json.RawMessage `json:"conversation"`
	Questions    []question                 `json:"qa"`
}

type question struct {
	Text     string   `json:"question"`
	Evidence []string `json:"evidence"`
	Category int      `json:"category"`
}

// categories names those that are scored. The fifth has no answers.
var categories = map[int]string{1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}

func readSamples(path string) ([]sample, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var samples []sample
	if err := json.Unmarshal(data, &samples); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return samples, nil
}

// turns returns what was said, in order.
func (s sample) turns() ([]recall.Doc, error) {
	var docs []recall.Doc
	for n := 1; ; n++ {
		session := fmt.Sprint("session_", n)
		if s.Conversation[session] == nil {
			return docs, nil
		}
		var turns []struct {
			ID            string `json:"dia_id"`
			Photo         string `json:"blip_caption"`
			Speaker, Text string
		}
		if err := json.Unmarshal(s.Conversation[session], &turns); err != nil {
			return nil, fmt.Errorf("%s: %w", session, err)
		}
		when, err := time.Parse(`"3:04 pm on 2 January, 2006"`, string(s.Conversation[session+"_date_time"]))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", session, err)
		}
		for _, turn := range turns {
			if turn.Photo != "" {
				turn.Text += " [photo: " + turn.Photo + "]"
			}
			docs = append(docs, recall.Doc{
				Ref: turn.ID, Kind: recall.Turn, Text: turn.Text, Conversation: session, Speaker: turn.Speaker, Time: when,
			})
		}
	}
}

// turnID allows for the stray colons and leading zeros in the labels.
var turnID = regexp.MustCompile(`D:?0*(\d+):0*(\d+)`)

// evidence returns the refs of the turns that answer a question.
func (q question) evidence(turns []recall.Doc) map[string]bool {
	refs := map[string]bool{}
	for _, m := range turnID.FindAllStringSubmatch(strings.Join(q.Evidence, " "), -1) {
		ref := "D" + m[1] + ":" + m[2]
		if slices.ContainsFunc(turns, func(d recall.Doc) bool { return d.Ref == ref }) {
			refs[ref] = true
		}
	}
	return refs
}
