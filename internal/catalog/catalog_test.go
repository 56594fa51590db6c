package catalog

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
)

var shelf = []steward.Tool{
	{Name: "jira__createIssue", Description: "Create an issue in a project."},
	{Name: "jira__searchIssues", Description: "Search issues with JQL."},
	{Name: "zip_folder", Description: "Compress a directory."},
	{Name: "weather", Description: "天気予報", Schema: []byte(`{"properties":{"city":{"description":"a town"}}}`)},
	{Name: "run_shell", Description: "Run a command. " + strings.Repeat("Mind the quotes. ", 100) + "The end."},
}

func listShelf(context.Context) ([]steward.Tool, string) { return shelf, "One server is down." }

func TestSearch(t *testing.T) {
	for query, want := range map[string]string{
		"make a new ticket":                  "jira__createIssue",
		"searching for bugs":                 "jira__searchIssues",
		"which town":                         "weather",
		"天気":                                 "weather",
		"create an issue or else zip_folder": "zip_folder",
		"what is the":                        "",
		"sing":                               "",
	} {
		got := ""
		for _, tool := range search(shelf, query, 1) {
			got += tool.Name
		}
		if got != want {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
}

func TestFindingAndHelp(t *testing.T) {
	found := testkit.Must(FindTool(listShelf).Run(t.Context(), []byte(`{"query":"execute"}`))).Text
	testkit.Contains(t, found, "(get_tool_help has the rest)\n\nOne server is down.")

	help := HelpTool(listShelf)
	testkit.Contains(t, testkit.Must(help.Run(t.Context(), []byte(`{"tool_name":"internal__execute_command"}`))).Text, "The end.")
	_, err := help.Run(t.Context(), []byte(`{"tool_name":"zip"}`))
	testkit.Fails(t, err, "did you mean zip_folder?")
	testkit.Equal(t, errors.Is(err, steward.ErrUnknownTool), true)
}

func TestCanonical(t *testing.T) {
	for given, want := range map[string]string{
		`internal__read_file {"line_start":3,"line_end":7,"max_lines":9}`: `read_file {"limit":5,"offset":3}`,
		`read_file {"line_start":7,"line_end":3}`:                         `read_file {"line_end":3,"offset":7}`,
		`read_file {"max_lines":"many"}`:                                  `read_file {"max_lines":"many"}`,
		`list_directory {"pattern":"*"}`:                                  `list_directory {}`,
		`list_directory {"pattern":"*.go"}`:                               `find_files {"pattern":"./*.go"}`,
		`execute_command {"command":"ls","working_directory":"~/a b"}`:    `run_shell {"access":"host","command":"cd ~/'./a b' || exit\nls"}`,
		`jira__search {"b":1,"a":2}`:                                      `jira__search {"b":1,"a":2}`,
	} {
		name, args, _ := strings.Cut(given, " ")
		call := Canonical(steward.Call{Name: name, Args: []byte(args)})
		testkit.Equal(t, call.Name+" "+string(call.Args), want)
	}
}

func TestUnwrap(t *testing.T) {
	unwrap := func(args string) (steward.Call, error) {
		return Unwrap(steward.Call{ID: "1", Name: CallTool.Name, Args: []byte(args)})
	}
	for given, want := range map[string]string{
		`{"name":"x"}`:                                                      `{}`,
		`{"name":"x","arguments":"{\"a\":1}"}`:                              `{"a":1}`,
		`{"name":"x","arguments":{"a":1},"a":2,"b":3}`:                      `{"a":1,"b":3}`,
		`{"name":"call_tool","arguments":{"name":"x","arguments":{"a":1}}}`: `{"a":1}`,
	} {
		testkit.Equal(t, testkit.Must(unwrap(given)), steward.Call{ID: "1", Name: "x", Args: []byte(want)})
	}
	for given, want := range map[string]string{`{}`: "name is missing", `{"name":"x","arguments":[]}`: "not a valid JSON object"} {
		_, err := unwrap(given)
		testkit.Fails(t, err, want)
	}
}
