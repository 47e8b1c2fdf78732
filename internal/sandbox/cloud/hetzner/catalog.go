package hetzner

import (
	"net/http"
	"slices"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

var locations = []string{"fsn1", "nbg1", "hel1"}

type serverType struct {
	ID    int64  `json:"id"`
	Name  string `json:"name"`
	Cores int    `json:"cores"`
	// Memory and Disk are in what Hetzner calls GB.
	Memory       float64 `json:"memory"`
	Disk         int     `json:"disk"`
	Architecture string  `json:"architecture"`
}

var serverTypes = []serverType{{114, "cx23", 2, 4, 40, "x86"}, {115, "cx33", 4, 8, 80, "x86"}}

func listServerTypes(_ *project, r *http.Request) cloud.Reply {
	name := r.URL.Query().Get("name")
	page, m := paginate(r, slices.DeleteFunc(slices.Clone(serverTypes), func(t serverType) bool { return name != "" && t.Name != name }))
	return cloud.Reply{Status: http.StatusOK, Body: struct {
		ServerTypes []serverType `json:"server_types"`
		Meta        meta         `json:"meta"`
	}{page, m}}
}
