package redirect

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/plural"
)

const (
	maxPages     = 50
	maxCollected = 20 << 20 // bytes
)

// A collection is the state of paging through one tool.
type collection struct {
	*call
	output
	args          map[string]json.RawMessage
	offset, limit int
	total         int // -1 if the server does not say
	pages, bytes  int
	longest       int // page
	previous      string
}

// collectPages keeps what it has when a later page fails, and always says
// whether that is everything.
func (c *call) collectPages(ctx context.Context) (output, error) {
	k := &collection{call: c, total: -1, output: output{values: []json.RawMessage{}}}
	if err := json.Unmarshal(c.args, &k.args); err != nil {
		return output{}, err
	}
	paging := c.source.Paging
	k.offset, k.limit = max(0, number(k.args[paging.OffsetParam])), number(k.args[paging.LimitParam])
	if k.limit <= 0 {
		k.limit = paging.PageSize
	}

	var short error // why it stopped before the end
	for done := false; !done && short == nil; {
		done, short = k.next(ctx)
	}
	if short != nil && (k.pages == 0 || ctx.Err() != nil || errors.Is(short, steward.ErrSuspended)) {
		return output{}, short
	}
	k.note = fmt.Sprintf("Collected %s from %s.", plural.Of(len(k.values), "item"), plural.Of(k.pages, "page"))
	if k.total >= 0 {
		k.note += fmt.Sprintf(" The server has %d in all.", k.total)
	} else {
		k.note += fmt.Sprintf(" The server gave no total at %q.", paging.TotalField)
	}
	if short != nil {
		k.note += fmt.Sprintf(" The collection is incomplete: it was cut short at offset %d, because %v.", k.offset, short)
	}
	return k.output, nil
}

func (k *collection) next(ctx context.Context) (done bool, short error) {
	paging := k.source.Paging
	k.args[paging.OffsetParam], k.args[paging.LimitParam] = []byte(strconv.Itoa(k.offset)), []byte(strconv.Itoa(k.limit))
	args, err := json.Marshal(k.args)
	if err != nil {
		return false, err
	}
	if timeout := k.source.Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	page, err := k.source.Run(ctx, args)
	if err != nil {
		return false, fmt.Errorf("a page failed: %w", err)
	}
	items, ok := itemsOf([]byte(page.Text), paging.DataField)
	switch {
	case page.IsError || !ok:
		return false, fmt.Errorf("a page was not a JSON list of items: %.500s", page.Text)
	case len(items) > 0 && string(items[0])+string(items[len(items)-1]) == k.previous:
		return false, fmt.Errorf("the server sent the same page again, so it may not know the parameter %q", paging.OffsetParam)
	}
	if k.pages == 0 {
		k.total = totalOf([]byte(page.Text), paging.TotalField)
	}
	if err := k.keep(ctx, page.Text, items); err != nil {
		return false, err
	}

	// A server may cap its pages. So without a total, only one shorter than those before is the end.
	done = k.total >= 0 && k.offset >= k.total || k.total < 0 && (len(items) == 0 || len(items) < k.longest)
	k.longest = max(k.longest, len(items))
	switch {
	case k.maxItems > 0 && (len(k.values) > k.maxItems || len(k.values) == k.maxItems && !done):
		k.values = k.values[:k.maxItems]
		return false, fmt.Errorf("only %d items were asked for", k.maxItems)
	case done:
		return true, nil
	case len(items) == 0:
		return false, errors.New("a page was empty")
	case k.pages == maxPages || k.bytes > maxCollected:
		return false, fmt.Errorf("the limit is %d pages or %d MB", maxPages, maxCollected>>20)
	}
	return false, nil
}

func (k *collection) keep(ctx context.Context, page string, items []json.RawMessage) error {
	kept := items
	if k.filter != nil {
		var err error
		if kept, err = k.filtered(ctx, page); err != nil {
			return fmt.Errorf("__jq_filter, which is given each whole page, failed: %w", err)
		}
		kept = spread(kept)
	}
	if len(items) > 0 {
		k.previous = string(items[0]) + string(items[len(items)-1])
	}
	k.values = append(k.values, kept...)
	k.offset, k.pages, k.bytes = k.offset+len(items), k.pages+1, k.bytes+len(page)
	return nil
}

// spread takes one list for its items.
func spread(values []json.RawMessage) []json.RawMessage {
	if len(values) == 1 {
		if items, ok := listOf(values[0]); ok {
			return items
		}
	}
	return values
}

// capAt keeps the first items of a result that was not paged.
func (o *output) capAt(n int) {
	items := spread(o.values)
	if o.values == nil {
		items, _ = itemsOf([]byte(o.result.Text), "")
	}
	if len(items) > n {
		o.values, o.note = items[:n], o.note+fmt.Sprintf(" It was cut short at %d of its %d items.", n, len(items))
	}
}

func listOf(value json.RawMessage) (items []json.RawMessage, ok bool) {
	var compact bytes.Buffer // so that an item is one line
	ok = json.Compact(&compact, value) == nil && compact.Bytes()[0] == '[' && json.Unmarshal(compact.Bytes(), &items) == nil
	return items, ok
}

// itemsOf returns the list at field, or else the page's first list whose key does not start with "_".
func itemsOf(page json.RawMessage, field string) ([]json.RawMessage, bool) {
	if items, ok := listOf(page); ok {
		return items, true
	}
	if field != "" {
		return listOf(at(page, field))
	}
	decoder := json.NewDecoder(bytes.NewReader(page))
	if start, err := decoder.Token(); err != nil || start != json.Delim('{') {
		return nil, false
	}
	for decoder.More() {
		key, err := decoder.Token()
		var value json.RawMessage
		if cmp.Or(err, decoder.Decode(&value)) != nil {
			break
		}
		if items, ok := listOf(value); ok && !strings.HasPrefix(fmt.Sprint(key), "_") {
			return items, true
		}
	}
	return nil, false
}

// at follows a dotted path, and returns nil if it leads nowhere.
func at(value json.RawMessage, path string) json.RawMessage {
	for key := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) != nil {
			return nil
		}
		value = object[key]
	}
	return value
}

func totalOf(page json.RawMessage, field string) int {
	total := at(page, field)
	if inner := at(total, "value"); inner != nil { // as Elasticsearch writes it
		total = inner
	}
	return number(total)
}

// number reads a whole number, also from a string, and returns -1 for anything else.
func number(value json.RawMessage) int {
	x, err := strconv.ParseFloat(strings.Trim(string(value), `"`), 64)
	if err != nil || !(x >= 0 && x < 1<<31) {
		return -1
	}
	return int(x)
}
