package assistant

import (
	"context"
	"slices"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/session"
)

// Stats describe how well runs went.
type Stats struct {
	Runs          int                    `json:"runs"`
	Statuses      map[session.Status]int `json:"statuses"`
	Turns         int                    `json:"turns"`
	ToolCalls     int                    `json:"tool_calls"`
	FailedCalls   int                    `json:"failed_calls"`
	RepeatedCalls int                    `json:"repeated_calls"` // the same as an earlier one of their run
	Tools         map[string]int         `json:"tools"`          // calls by name
	Usage         steward.Usage          `json:"usage"`
	MedianSeconds float64                `json:"median_seconds"` // of the runs that are done, waiting included
}

// Stats reads the logs of the runs from a time on.
func (a *Assistant) Stats(ctx context.Context, from time.Time) (Stats, error) {
	s := Stats{Statuses: map[session.Status]int{}, Tools: map[string]int{}}
	runs, err := a.Sessions.Runs(ctx, session.Filter{})
	if err != nil {
		return s, err
	}
	var seconds []float64
	for _, run := range runs {
		if run.Created.Before(from) {
			break
		}
		items, err := a.Sessions.RunItems(ctx, run)
		if err != nil {
			return s, err
		}
		s.add(run, items)
		if run.Status == session.Done {
			seconds = append(seconds, run.Updated.Sub(run.Created.Time).Seconds())
		}
	}
	if slices.Sort(seconds); len(seconds) > 0 {
		s.MedianSeconds = seconds[len(seconds)/2]
	}
	return s, nil
}

func (s *Stats) add(run session.Run, items []session.Item) {
	s.Runs++
	s.Statuses[run.Status]++
	seen := map[string]bool{}
	for _, item := range items {
		m, _ := item.Message()
		if m.Role == steward.RoleAssistant {
			s.Turns, s.Usage = s.Turns+1, s.Usage.Add(m.Usage)
		}
		for _, part := range m.Parts {
			if part.Result != nil && part.Result.IsError {
				s.FailedCalls++
			}
		}
		for _, call := range m.Calls() {
			s.ToolCalls++
			s.Tools[call.Name]++
			if seen[call.Name+string(call.Args)] {
				s.RepeatedCalls++
			}
			seen[call.Name+string(call.Args)] = true
		}
	}
}
