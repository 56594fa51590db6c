package web_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/report"
)

func (s *site) writeReport(file, content string) {
	s.t.Helper()
	testkit.WriteFile(s.t, filepath.Join(testkit.Must((&report.Store{Home: s.Home}).Dir()), file), content)
}

func TestTablesArePaged(t *testing.T) {
	s := newSite(t)
	for format, shape := range map[string][2]string{
		"csv": {"\uFEFFid,note\r\n", "row%d,\"a, b\"\r\n"}, "tsv": {"id\tnote\n", "row%d\ta, b\n"}, "jsonl": {"", `{"id": "row%d", "note": "a, b"}` + "\r\n\n"},
	} {
		var rows strings.Builder
		for i := range 150 {
			fmt.Fprintf(&rows, shape[1], i+1)
		}
		s.writeReport("t."+format, shape[0]+rows.String())
		s.shows("/reports/t."+format, "<th>id</th><th>note</th>", ">a, b<", "row100<", "!row101<", "?page=2")
		s.shows("/reports/t."+format+"?page=2", "Rows 101 to 150 of 150", "!row100<", "row101<", "!?page=3")
		s.shows("/reports/t."+format+"?page=3", "150 rows")
	}
}

func TestAReportThatIsNoTableIsShownAsText(t *testing.T) {
	s := newSite(t)
	s.writeReport("a.jsonl", "{\"id\": 1}\nnot JSON\n")
	s.shows("/reports/a.jsonl", "not well-formed", "not JSON")
	s.writeReport("b.csv", "")
	s.shows("/reports/b.csv", "is empty")
	s.writeReport("c.md", strings.Repeat("é", 150_000)+"the end")
	s.shows("/reports/c.md", "Only the first part", "!the end")
}

func TestAReportIsDownloadedWithoutSecrets(t *testing.T) {
	s := newSite(t)
	s.Home.Secrets.Add("sk-not-for-the-page")
	s.writeReport("a #1?.md", "# Title\nsk-not-for-the-page\n")
	const path = "/reports/a%20%231%3F.md"
	s.shows("/reports", `href="`+path+`"`)
	s.shows(path, "Title</h1>", "!sk-not")
	s.shows(path+"/download", "# Title\n", "!sk-not")
	response := s.send(http.MethodGet, path+"/download", "")
	defer response.Body.Close()
	testkit.Equal(t, response.Header.Get("Content-Disposition"), `attachment; filename="a #1?.md"`)
}
