package hetzner

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

type serverJSON struct {
	ID         int64             `json:"id"`
	Name       string            `json:"name"`
	Status     string            `json:"status"`
	Created    time.Time         `json:"created"`
	Labels     map[string]string `json:"labels"`
	ServerType serverType        `json:"server_type"`
	Location   named             `json:"location"`
	PublicNet  struct {
		IPv4 *address `json:"ipv4"`
		IPv6 *address `json:"ipv6"`
	} `json:"public_net"`
	PrivateNet []address `json:"private_net"`
}

type named struct {
	Name string `json:"name"`
}

type address struct {
	Network int64  `json:"network,omitempty"`
	IP      string `json:"ip"`
}

type action struct {
	ID      int64     `json:"id"`
	Command string    `json:"command"`
	Status  string    `json:"status"`
	Started time.Time `json:"started"`
}

type problem struct {
	Code    string   `json:"code"`
	Message string   `json:"message"`
	Details *details `json:"details"`
}

type details struct {
	Fields []field `json:"fields"`
}

type field struct {
	Name     string   `json:"name"`
	Messages []string `json:"messages,omitempty"`
}

func refuse(status int, code, message string, fields ...field) cloud.Reply {
	p := problem{Code: code, Message: message}
	if len(fields) > 0 {
		p.Details = &details{fields}
	}
	return cloud.Reply{Status: status, Body: map[string]problem{"error": p}}
}

func invalid(name, message string) cloud.Reply {
	return refuse(http.StatusUnprocessableEntity, "invalid_input", "invalid input in field '"+name+"'", field{name, []string{message}})
}

type meta struct {
	Pagination struct {
		Page         int  `json:"page"`
		PerPage      int  `json:"per_page"`
		NextPage     *int `json:"next_page"`
		LastPage     int  `json:"last_page"`
		TotalEntries int  `json:"total_entries"`
	} `json:"pagination"`
}

// paginate returns the page that a request asks for. No page has more than 50 entries.
func paginate[T any](r *http.Request, all []T) ([]T, meta) {
	number := func(name string) int {
		n, _ := strconv.Atoi(r.URL.Query().Get(name)) // anything else is the default
		return min(max(n, 0), 1<<20)
	}
	var m meta
	p := &m.Pagination
	p.Page, p.PerPage, p.TotalEntries = cmp.Or(number("page"), 1), min(cmp.Or(number("per_page"), 25), 50), len(all)
	if p.LastPage = max(1, (len(all)+p.PerPage-1)/p.PerPage); p.Page < p.LastPage {
		p.NextPage = new(p.Page + 1)
	}
	return append([]T{}, all[min((p.Page-1)*p.PerPage, len(all)):min(p.Page*p.PerPage, len(all))]...), m
}
