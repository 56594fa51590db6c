package service

import (
	"encoding/xml"
	"os"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// flatten lists a plist's values by path, each with its type.
func (e element) flatten(path string, into map[string][]string) {
	switch e.XMLName.Local {
	case "plist", "array":
		for _, child := range e.Children {
			child.flatten(path, into)
		}
	case "dict":
		for i := 0; i < len(e.Children); i += 2 {
			e.Children[i+1].flatten(path+"/"+e.Children[i].Text, into)
		}
	default:
		into[path] = append(into[path], e.XMLName.Local+":"+e.Text)
	}
}

func TestPlist(t *testing.T) {
	r := newRig(t, "darwin")
	testkit.Check(t, r.Install(t.Context(), Unit{Command: []string{"/" + awkward, "serve"}, Env: map[string]string{"PATH": awkward}}))
	var plist element
	testkit.Check(t, xml.Unmarshal([]byte(testkit.ReadFile(t, r.manager.file())), &plist))
	got, home := map[string][]string{}, os.Getenv("HOME")
	plist.flatten("", got)
	testkit.Equal(t, got, map[string][]string{
		"/Label":                     {"string:bot"},
		"/ProgramArguments":          {"string:/" + awkward, "string:serve"},
		"/EnvironmentVariables/PATH": {"string:" + awkward},
		"/WorkingDirectory":          {"string:" + home},
		"/StandardOutPath":           {"string:" + home + "/Library/Logs/bot.log"},
		"/StandardErrorPath":         {"string:" + home + "/Library/Logs/bot.log"},
		"/RunAtLoad":                 {"true:"},
		"/KeepAlive/SuccessfulExit":  {"false:"},
		"/ThrottleInterval":          {"integer:10"},
		"/ExitTimeOut":               {"integer:60"},
	})
}
