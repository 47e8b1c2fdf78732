// Package hetzner stands in for the servers of Hetzner Cloud's API, in two projects.
package hetzner

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

// Each project has one private network and one firewall, with these IDs after its first.
const networkOffset, firewallOffset = 100, 200

const requestsPerHour = 3600

// Cloud is the API. It is an [http.Handler] for the paths under /v1.
type Cloud struct {
	hypervisor *cloud.Hypervisor
	// nowhere is the public address of a server whose guest is on a private network.
	nowhere netip.Addr
	gate    cloud.Gate
	routes  *http.ServeMux

	mu       sync.Mutex
	projects []*project
	lastID   int64
}

type project struct {
	whose, token string
	firstID      int64
	snapshots    map[int64]release.Release
	servers      []*server
	limit        cloud.Bucket
}

// New returns a cloud with no server. No host may have the address nowhere.
func New(hypervisor *cloud.Hypervisor, nowhere netip.Addr) (*Cloud, error) {
	c := &Cloud{hypervisor: hypervisor, nowhere: nowhere, routes: http.NewServeMux(), lastID: 50_000_000}
	for i, whose := range []string{cloud.Admin, cloud.Tenant} {
		p := &project{
			whose: whose, token: (rand.Text() + rand.Text() + rand.Text())[:64], firstID: int64(i+1) * 1000,
			snapshots: map[int64]release.Release{}, limit: cloud.Bucket{Size: requestsPerHour, Every: time.Hour / requestsPerHour},
		}
		for n, tag := range cloud.Uploaded() {
			talos, err := release.Parse(tag)
			if err != nil {
				return nil, err
			}
			p.snapshots[p.firstID+int64(n)] = talos
		}
		c.projects = append(c.projects, p)
	}
	c.route("GET /v1/servers", c.listServers)
	c.route("POST /v1/servers", c.createServer)
	c.route("GET /v1/servers/{id}", c.getServer)
	c.route("DELETE /v1/servers/{id}", c.deleteServer)
	c.route("GET /v1/server_types", listServerTypes)
	c.route("/", func(*project, *http.Request) cloud.Reply {
		return refuse(http.StatusNotFound, "not_found", "not found")
	})
	return c, nil
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.routes.ServeHTTP(w, r) }

func (c *Cloud) route(pattern string, handle func(*project, *http.Request) cloud.Reply) {
	c.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c.gate.Send(w, c.admit(w.Header(), r, handle))
	})
}

func (c *Cloud) admit(header http.Header, r *http.Request, handle func(*project, *http.Request) cloud.Reply) cloud.Reply {
	if c.gate.Has(cloud.Outage) {
		return refuse(http.StatusServiceUnavailable, "unavailable", "the service is unavailable")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.projects {
		if r.Header.Get("Authorization") != "Bearer "+p.token || c.gate.Has(cloud.BadCredentials) {
			continue
		}
		now := time.Now()
		throttled, remaining, reset := true, 0, now.Add(time.Hour)
		if !c.gate.Has(cloud.RateLimit) {
			throttled = p.limit.Take(now) > 0
			remaining, reset = p.limit.Remaining(now), p.limit.Full(now)
		}
		header.Set("RateLimit-Limit", strconv.Itoa(requestsPerHour))
		header.Set("RateLimit-Remaining", strconv.Itoa(remaining))
		header.Set("RateLimit-Reset", strconv.FormatInt(reset.Unix(), 10))
		if throttled {
			return refuse(http.StatusTooManyRequests, "rate_limit_exceeded", "limit of 3600 requests per hour reached")
		}
		return handle(p, r)
	}
	return refuse(http.StatusUnauthorized, "unauthorized", "unable to authenticate")
}

func (c *Cloud) newID() int64 {
	c.lastID++
	return c.lastID
}

// Gate implements [cloud.Provider].
func (c *Cloud) Gate() *cloud.Gate { return &c.gate }

// Contents implements [cloud.Provider]. A server's disk and addresses always go with it.
func (c *Cloud) Contents(context.Context) (vms []cloud.VM, _ []cloud.Leftover, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.projects {
		for _, s := range p.servers {
			vms = append(vms, s.guest.Describe(cloud.VM{Backend: cloud.Hetzner, Account: p.whose, Name: s.name, State: s.state()}))
		}
	}
	return vms, nil, nil
}

// Accounts returns the projects, by whose they are. The tenant's servers are on its private network.
func (c *Cloud) Accounts() (map[string]cloud.Account, error) {
	accounts := map[string]cloud.Account{}
	for _, p := range c.projects {
		var settings struct {
			cloud.Settings
			NetworkID   int64   `json:"networkID,omitempty"`
			FirewallIDs []int64 `json:"firewallIDs,omitempty"`
		}
		settings.SecretRef.Name, settings.Region = "hetzner-"+p.whose, locations[0]
		for n, tag := range cloud.Uploaded() {
			settings.Images = append(settings.Images, cloud.Image{TalosVersion: tag, ID: strconv.FormatInt(p.firstID+int64(n), 10)})
		}
		if p.whose == cloud.Tenant {
			settings.NetworkID, settings.FirewallIDs = p.firstID+networkOffset, []int64{p.firstID + firewallOffset}
		}
		text, err := json.Marshal(settings)
		if err != nil {
			return nil, err
		}
		accounts[p.whose] = cloud.Account{SecretName: settings.SecretRef.Name, Secret: map[string]string{"token": p.token}, JSON: text}
	}
	return accounts, nil
}
