package notify

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

// filed returns the titles of the file's lines.
func (b box) filed() (titles []string) {
	for text := range strings.Lines(testkit.ReadFile(b.t, b.Home.Path(fileName))) {
		var line fileLine
		if json.Unmarshal([]byte(text), &line) != nil {
			line.Title = "(torn)"
		}
		titles = append(titles, line.Title)
	}
	return titles
}

// begin claims the oldest delivery, as a sender does just before it sends.
func (b box) begin(name string) letter {
	c := channelNamed(name)
	l, claimed, err := b.claim(b.t.Context(), c, &testkit.Must(b.due(b.t.Context(), c, firstOfItsAction))[0])
	testkit.Check(b.t, err)
	testkit.Equal(b.t, claimed, true)
	return l
}

func TestFileFormat(t *testing.T) {
	b := newBox(t, nil)
	b.add(Notification{Time: time.Date(2027, 1, 2, 3, 4, 5, 6000, time.Local), Level: Warning, Title: "Tea", Message: "<a>\n\"b\"", Action: "tea"}, File)
	l := b.begin(File)
	testkit.Check(t, b.sendFile(t.Context(), l))
	testkit.Equal(t, testkit.ReadFile(t, b.Home.Path("notifications.jsonl")), fmt.Sprintf(
		`{"timestamp":"2027-01-02T03:04:05.000006","level":"warning","title":"Tea","message":"<a>\n\"b\"","action_id":"tea","pid":%d,"id":%q}`+"\n",
		os.Getpid(), l.id))
	testkit.Equal(t, testkit.Must(os.Stat(b.Home.Path(fileName))).Mode().Perm(), 0o600)
}

func TestFileGetsEachOnceAcrossACrash(t *testing.T) {
	for name, c := range map[string]struct {
		lost int64 // the bytes of the line that never reached the file; -1 for all
		want []string
	}{
		"before the write":   {-1, []string{"one", "two"}},
		"during the write":   {10, []string{"(torn)", "one", "two"}},
		"before the newline": {1, []string{"one", "two"}},
		"after the write":    {0, []string{"one", "two"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dead := newBox(t, nil)
				seq := dead.add(Notification{Title: "one"}, File)
				dead.add(Notification{Title: "two"}, File)
				if l, path := dead.begin(File), dead.Home.Path(fileName); c.lost >= 0 {
					testkit.Check(t, dead.sendFile(t.Context(), l))
					testkit.Check(t, os.Truncate(path, testkit.Must(os.Stat(path)).Size()-c.lost))
				}

				b := openBox(t)
				b.serve()
				time.Sleep(5 * time.Second)
				testkit.Equal(t, b.filed(), c.want)
				b.expect(b.delivery(seq), Sent, 2, "")
			})
		})
	}
}

func TestAStalledSenderDoesNotRepeatALine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled := newBox(t, nil)
		stalled.add(Notification{Title: "one"}, File)
		l := stalled.begin(File)
		openBox(t).serve()
		time.Sleep(5 * time.Second)
		testkit.Check(t, stalled.sendFile(t.Context(), l))
		testkit.Equal(t, stalled.filed(), []string{"one"})
	})
}
