package servers

import (
	"cmp"

	"github.com/steward/steward/internal/base/access"
)

// Pagination says how a server's tools give their results in pages.
type Pagination struct {
	PageNames `yaml:",inline"`
	PageSize  uint32               `yaml:"default_page_size,omitempty"`
	Overrides map[string]PageNames `yaml:"tool_overrides,omitempty"`
}

// PageNames are the names of the fields and parameters that paging uses.
type PageNames struct {
	Total  string `yaml:"total_field,omitempty"`
	Offset string `yaml:"offset_param,omitempty"`
	Limit  string `yaml:"limit_param,omitempty"`
	Data   string `yaml:"data_field,omitempty"`
}

func (p *Pagination) of(tool string) *access.Paging {
	if p == nil {
		return nil
	}
	own := p.Overrides[tool]
	paging := &access.Paging{
		OffsetParam: cmp.Or(own.Offset, p.Offset, "offset"), LimitParam: cmp.Or(own.Limit, p.Limit, "limit"),
		TotalField: cmp.Or(own.Total, p.Total), DataField: cmp.Or(own.Data, p.Data), PageSize: int(cmp.Or(p.PageSize, 200)),
	}
	if paging.DataField == "auto" {
		paging.DataField = ""
	}
	return paging
}
