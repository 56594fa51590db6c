package main

import (
	_ "embed" // the cases
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/userfile"
)

//go:embed cases.yaml
var builtInCases []byte

// A Case is a request, with the choices that are right for it.
type Case struct {
	Name string `json:"name"`
	Say  string `json:"say"`
	PA   bool   `json:"pa"` // it is said to steward pa, and not to steward ask
	// Results are what tools are made to answer, by name.
	Results map[string]string `json:"results"`
	// Want must all be made, in any order. If there are none, no tool may be called.
	Want []Choice `json:"want"`
	// May lists tools that change things, and are no fault on the way.
	May []string `json:"may"`
}

// A Choice describes a call.
type Choice struct {
	Tool string `json:"tool"` // or several, as in "grep|find_files"
	// Args has a regular expression for some parameters. It ignores case, and is
	// looked for in a text, or in the JSON of any other value.
	Args map[string]string `json:"args"`
}

func (c Choice) tools() []string { return strings.Split(c.Tool, "|") }

func (c Choice) matches(call steward.Call) bool {
	var args map[string]json.RawMessage
	if !slices.Contains(c.tools(), call.Name) || json.Unmarshal(call.Args, &args) != nil {
		return false
	}
	for name, pattern := range c.Args {
		var text string
		if json.Unmarshal(args[name], &text) != nil {
			text = string(args[name])
		}
		if found, _ := regexp.MatchString("(?is)"+pattern, text); !found { // loadCases has compiled it
			return false
		}
	}
	return true
}

func (c Choice) String() string {
	if len(c.Args) == 0 {
		return c.Tool
	}
	return c.Tool + " " + strings.TrimPrefix(fmt.Sprint(c.Args), "map")
}

// loadCases reads a file of cases, or the built-in ones if path is "".
func loadCases(path string) (cases []Case, err error) {
	data := builtInCases
	if path == "" {
		path = "cases.yaml"
	} else if data, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	if err := yaml.UnmarshalWithOptions([]byte(userfile.Decode(data)), &cases, yaml.Strict()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	fileName := regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)
	for i, c := range cases {
		if !fileName.MatchString(c.Name) || slices.ContainsFunc(cases[:i], func(other Case) bool { return other.Name == c.Name }) {
			return nil, fmt.Errorf("%s: the name %q must be unique, and made of small letters, digits and dashes", path, c.Name)
		}
		for _, choice := range c.Want {
			for _, pattern := range choice.Args {
				if _, err := regexp.Compile(pattern); err != nil {
					return nil, fmt.Errorf("%s: %s: %w", path, c.Name, err)
				}
			}
		}
	}
	return cases, nil
}
