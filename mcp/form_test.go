package mcp_test

import (
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/mcp"
)

func TestAccept(t *testing.T) {
	type field = mcp.Field
	places := []mcp.Choice{{Value: "tx", Title: "Paris, Texas"}, {Value: "fr", Title: "Paris"}, {Value: "TX", Title: "fr"}}
	for _, tt := range []struct {
		field field
		text  string
		want  any
		fault string
	}{
		{field{}, " Ann ", "Ann", ""},
		{field{}, " ", nil, ""},
		{field{Required: true}, "", nil, "is required"},
		{field{Required: true, Default: "Bo"}, "", "Bo", ""},
		{field{Max: new(2.0)}, "éé", "éé", ""},
		{field{Min: new(3.0)}, "éé", nil, "length must be at least 3"},
		{field{Format: "email"}, "Ann <ann@example.com>", nil, "not an address"},
		{field{Format: "uri"}, "example.com", nil, "not a URL"},
		{field{Format: "date"}, "2030-02-30", nil, "not a date"},
		{field{Format: "date-time"}, "2030-02-03T04:05:06+01:00", "2030-02-03T04:05:06+01:00", ""},
		{field{Type: mcp.FieldInteger}, "9007199254740993", int64(9007199254740993), ""},
		{field{Type: mcp.FieldInteger}, "1.5", nil, "not a whole number"},
		{field{Type: mcp.FieldInteger, Min: new(0.0)}, "-1", nil, "at least 0"},
		{field{Type: mcp.FieldNumber}, "1.5", 1.5, ""},
		{field{Type: mcp.FieldNumber}, "NaN", nil, "not a number"},
		{field{Type: mcp.FieldBoolean}, "Y", true, ""},
		{field{Type: mcp.FieldBoolean, Default: "yes"}, "no", false, ""},
		{field{Type: mcp.FieldBoolean}, "maybe", nil, "neither yes nor no"},
		{field{Choices: places}, "paris", "fr", ""},
		{field{Choices: places}, "fr", "fr", ""},
		{field{Choices: places}, "TX", "TX", ""},
		{field{Choices: places}, "Rome", nil, "not one of tx (Paris, Texas), fr (Paris)"},
		{field{Type: mcp.FieldArray, Choices: places}, "Paris, Paris, Texas,, fr,", []string{"fr", "tx"}, ""},
		{field{Type: mcp.FieldArray, Choices: places}, "fr, Rome, tx", nil, `"Rome" is not`},
		{field{Type: mcp.FieldArray, Max: new(1.0)}, "a,b", nil, "choices must be at most 1"},
	} {
		t.Run(tt.text, func(t *testing.T) {
			tt.field.Name = "it"
			reply, err := mcp.Question{Fields: []field{tt.field}}.Accept(map[string]string{"it": tt.text})
			if tt.fault != "" {
				wantError(t, err, "it: ", tt.fault)
				return
			}
			testkit.Check(t, err)
			wantEqual(t, reply.Action, mcp.ActionAccept)
			testkit.Equal(t, reply.Values["it"], tt.want)
		})
	}
}

func TestAcceptReportsEveryFault(t *testing.T) {
	q := mcp.Question{Fields: []mcp.Field{{Name: "name", Required: true}}}
	_, err := q.Accept(map[string]string{"nmae": "Ann"})
	wantError(t, err, "name: an answer is required\nnmae: the question has no such field")
}
