package hetzner

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/live"
)

type server struct {
	id             int64
	name, location string
	kind           serverType
	labels         map[string]string
	created        time.Time
	// network is zero unless it is on a private one.
	network int64
	public  bool

	guest    *cloud.Guest
	deleting bool
}

func (s *server) state() cloud.State {
	if s.deleting {
		return cloud.Deleting
	}
	return s.guest.State()
}

var statuses = map[cloud.State]string{cloud.Creating: "initializing", cloud.Running: "running", cloud.Stopped: "off", cloud.Deleting: "deleting"}

func (c *Cloud) show(s *server) serverJSON {
	state := s.state()
	out := serverJSON{
		ID: s.id, Name: s.name, Status: statuses[state], Created: s.created, Labels: s.labels,
		ServerType: s.kind, Location: named{s.location}, PrivateNet: []address{},
	}
	public := s.guest.Address()
	if s.network != 0 {
		// The network is attached by an action of its own, after the server exists.
		if state != cloud.Creating {
			out.PrivateNet = []address{{s.network, public.String()}}
		}
		public = c.nowhere
	}
	if s.public {
		out.PublicNet.IPv4 = &address{IP: public.String()}
	}
	return out
}

func (c *Cloud) listServers(p *project, r *http.Request) cloud.Reply {
	selector, err := labels.Parse(r.URL.Query().Get("label_selector"))
	if err != nil {
		return invalid("label_selector", "the selector is malformed")
	}
	name := r.URL.Query().Get("name")
	var found []serverJSON
	for _, s := range p.servers {
		if (name == "" || s.name == name) && selector.Matches(labels.Set(s.labels)) {
			found = append(found, c.show(s))
		}
	}
	page, m := paginate(r, found)
	return cloud.Reply{Status: http.StatusOK, Body: struct {
		Servers []serverJSON `json:"servers"`
		Meta    meta         `json:"meta"`
	}{page, m}}
}

func (p *project) find(r *http.Request) *server {
	for _, s := range p.servers {
		if strconv.FormatInt(s.id, 10) == r.PathValue("id") {
			return s
		}
	}
	return nil
}

func (c *Cloud) getServer(p *project, r *http.Request) cloud.Reply {
	s := p.find(r)
	if s == nil {
		return refuse(http.StatusNotFound, "not_found", "server not found")
	}
	return cloud.Reply{Status: http.StatusOK, Body: map[string]serverJSON{"server": c.show(s)}}
}

func (c *Cloud) deleteServer(p *project, r *http.Request) cloud.Reply {
	s := p.find(r)
	switch {
	case s == nil:
		return refuse(http.StatusNotFound, "not_found", "server not found")
	case s.deleting:
		return refuse(http.StatusLocked, "locked", "the server is locked by a running action")
	}
	c.remove(p, s)
	return cloud.Reply{Status: http.StatusOK, Body: map[string]action{"action": c.newAction("delete_server")}, Lost: c.gate.Strikes(cloud.LoseDeleteReply)}
}

// remove begins to delete a server. The caller holds the lock.
func (c *Cloud) remove(p *project, s *server) {
	if s.deleting {
		return
	}
	s.deleting = true
	c.hypervisor.Go(func(ctx context.Context) {
		s.guest.Destroy(ctx)
		_ = live.Sleep(ctx, c.hypervisor.BootTime/4) // at the end it only goes sooner
		c.mu.Lock()
		defer c.mu.Unlock()
		p.servers = slices.DeleteFunc(p.servers, func(other *server) bool { return other == s })
	})
}

func (c *Cloud) newAction(command string) action {
	return action{ID: c.newID(), Command: command, Status: "running", Started: time.Now().UTC()}
}
