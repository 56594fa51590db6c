//go:build integration

package web_test

import "testing"

func TestThePagesFitEveryScreen(t *testing.T) {
	s := newSite(t)
	b := s.browse()
	b.open("/inbox")
	b.shoot("inbox-empty")
	s.seed()
	b.open("/inbox")
	b.shoot("inbox")
}
