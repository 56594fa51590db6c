package web

import (
	"cmp"
	"net/http"
	"strconv"
)

// A pager is one of a list's numbered pages, which the parameter "page" chooses.
type pager struct {
	Skip, Size     int
	Previous, Next string // addresses, or ""

	number int
	r      *http.Request
}

func newPager(r *http.Request, size int) (pager, error) {
	n, err := strconv.ParseUint(cmp.Or(r.FormValue("page"), "1"), 10, 24)
	if err != nil || n == 0 {
		return pager{}, invalid("The page must be a number from 1 on.")
	}
	p := pager{Skip: (int(n) - 1) * size, Size: size, number: int(n), r: r}
	if n > 1 {
		p.Previous = p.address(p.number - 1)
	}
	return p, nil
}

// outOf says how many items the list has, or has at least.
func (p *pager) outOf(total int) {
	if total > p.Skip+p.Size {
		p.Next = p.address(p.number + 1)
	}
}

func (p *pager) address(number int) string {
	query := p.r.URL.Query()
	query.Set("page", strconv.Itoa(number))
	return "?" + query.Encode()
}

// pageOf returns the items of a whole list that are on p.
func pageOf[T any](p *pager, all []T) []T {
	p.outOf(len(all))
	return all[min(p.Skip, len(all)):min(p.Skip+p.Size, len(all))]
}
