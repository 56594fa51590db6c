package web_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// raw sends a request as it is written, with the token, and returns the status line and the body. The
// answer is read meanwhile: a client of net/http may fail on a write that the refusal has cut short.
func (s *site) raw(target, rest string) string {
	s.t.Helper()
	address := strings.TrimPrefix(s.URL, "http://")
	conn := testkit.Must(new(net.Dialer).DialContext(s.t.Context(), "tcp", address))
	defer conn.Close()
	go fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nConnection: close\r\n%s", target, address, s.Token, rest)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	testkit.Check(s.t, err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // one with no length may end in a reset
	return response.Status + " " + string(body)
}

func TestRequestsHaveLimits(t *testing.T) {
	s := newSite(t)
	refused := func(answer, status, limit string) {
		t.Helper()
		testkit.Contains(t, answer, status)
		testkit.Contains(t, answer, limit)
	}
	// No body is sent: its length is enough.
	for target, megabytes := range map[string]int{"POST /api/runs": 1, "POST /mcp": 1, "POST /chat/send": 32} {
		refused(s.raw(target, fmt.Sprintf("Content-Length: %d\r\n\r\n", megabytes<<20+1)), "413 ", fmt.Sprintf("at most %d MB", megabytes))
	}
	const size = 1<<20 + 1
	// A webhook's body is read up to the limit, since most senders would report only the broken write.
	refused(s.raw("POST /hooks/deploy", fmt.Sprintf("Content-Length: %d\r\n\r\n%s", size, strings.Repeat(" ", size))), "413 ", "at most 1 MB")
	unannounced := func(body string) string {
		return fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(body), body)
	}
	for _, target := range []string{"POST /api/runs", "POST /hooks/deploy"} {
		refused(s.raw(target, unannounced(strings.Repeat(" ", size))), "413 ", "at most 1 MB")
	}
	field := "--b\r\nContent-Disposition: form-data; name=text\r\n\r\n" + strings.Repeat("x", 1<<20) + "\r\n"
	upload := "Content-Type: multipart/form-data; boundary=b\r\n" + unannounced(strings.Repeat(field, 32)+"--b--\r\n")
	refused(s.raw("POST /chat/send", upload), "413 ", "at most 32 MB")

	header := func(kilobytes int) string { return "X-Filler: " + strings.Repeat("x", kilobytes<<10) + "\r\n\r\n" }
	testkit.Contains(t, s.raw("GET /api/runs", header(63)), "200 OK")
	testkit.Contains(t, s.raw("GET /api/runs", header(69)), "431 Request Header Fields Too Large") // net/http allows 4 KB more

	_, answer := s.fetch("POST", "/api/runs", `{"prompt":`+strings.Repeat("[", 10_000))
	testkit.Contains(t, answer, "exceeded max depth")
}
