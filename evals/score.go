package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward"
)

// A score adds up verdicts.
type score struct {
	statuses []status
	models   []string
	usage    steward.Usage
}

func (s *score) add(v verdict, tape cassette) {
	s.statuses = append(s.statuses, v.status)
	for _, reply := range tape.Replies {
		if s.usage = s.usage.Add(reply.Usage); !slices.Contains(s.models, reply.Model) {
			s.models = append(s.models, reply.Model)
		}
	}
}

func (s *score) count(which status) (n int) {
	for _, st := range s.statuses {
		if st == which {
			n++
		}
	}
	return n
}

func (s *score) String() string {
	parts := []string{fmt.Sprintf("%d of %d passed", s.count(pass), len(s.statuses))}
	for _, st := range []status{stale, missing} {
		if n := s.count(st); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, st))
		}
	}
	text := strings.Join(parts, ", ")
	if len(s.models) > 0 {
		u := s.usage
		text += fmt.Sprintf(" (%s; %d tokens in, %d out)", strings.Join(s.models, ", "), u.Input+u.CacheRead+u.CacheWrite, u.Output)
	}
	return text
}
