package websearch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
)

const maxReply = 4 << 20

// A statusError is an HTTP status other than 200.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("it answered %d %s", int(e), http.StatusText(int(e)))
}

// endpoint adds path to base, unless the user has already, and keeps base's own parameters.
func endpoint(base *url.URL, path string, parameters url.Values) string {
	u, query := *base, base.Query()
	maps.Copy(query, parameters)
	u.Path, u.RawQuery = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), path)+path, query.Encode()
	return u.String()
}

// get follows no redirect, since the key and the query are meant only for the
// address that the user chose.
func get(ctx context.Context, target string, header http.Header, reply any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return err
	}
	req.Header = header
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "Steward")
	client := http.Client{Timeout: timeLimit, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if fault, ok := errors.AsType[*url.Error](err); ok {
		return fault.Err // without the address, which may hold a token
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()

	status := statusError(resp.StatusCode)
	if to, err := resp.Location(); err == nil && status/100 == 3 {
		return fmt.Errorf("it redirects to %s://%s%s, and redirects are not followed; if that is right, set it as the address", to.Scheme, to.Host, to.EscapedPath())
	}
	if status == http.StatusTooManyRequests {
		return fmt.Errorf("%w; its rate limit or quota is used up", status)
	} else if status != http.StatusOK {
		return status
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	if err != nil {
		return err
	}
	if len(body) > maxReply {
		return fmt.Errorf("its answer is larger than %d MB", maxReply>>20)
	}
	if err := json.Unmarshal(body, reply); err != nil {
		return fmt.Errorf("its answer is not search results in JSON, so check the address: %w", err)
	}
	return nil
}
