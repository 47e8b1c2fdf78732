package hetzner

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/node"
)

const maxUserData = 32 << 10

type createRequest struct {
	Name       string             `json:"name"`
	ServerType intstr.IntOrString `json:"server_type"`
	Image      json.RawMessage    `json:"image"`
	Location   string             `json:"location"`
	UserData   string             `json:"user_data"`
	Labels     map[string]string  `json:"labels"`
	Networks   []int64            `json:"networks"`
	Firewalls  []struct {
		Firewall int64 `json:"firewall"`
	} `json:"firewalls"`
	PublicNet struct {
		IPv4 bool `json:"enable_ipv4"`
		IPv6 bool `json:"enable_ipv6"`
	} `json:"public_net"`
}

// fault returns the first field that is wrong whatever the catalog has, and why.
func (req createRequest) fault(p *project) (name, why string) {
	for key, value := range req.Labels {
		if strings.HasPrefix(key, "hetzner.cloud/") || len(validation.IsQualifiedName(key)) > 0 || len(validation.IsValidLabelValue(value)) > 0 {
			return "labels", "the label " + key + " is malformed or reserved"
		}
	}
	for _, f := range req.Firewalls {
		if f.Firewall != p.firstID+firewallOffset {
			return "firewalls", "firewall not found"
		}
	}
	switch {
	case len(req.Name) > 63 || len(validation.IsDNS1123Subdomain(strings.ToLower(req.Name))) > 0:
		return "name", "the name must be a valid hostname"
	case len(req.UserData) > maxUserData:
		return "user_data", "the length must be between 0 and 32768"
	case req.Location != "" && !slices.Contains(locations, req.Location):
		return "location", "location not found"
	case slices.ContainsFunc(req.Networks, func(id int64) bool { return id != p.firstID+networkOffset }):
		return "networks", "network not found"
	case !req.PublicNet.IPv4 && !req.PublicNet.IPv6 && len(req.Networks) == 0:
		return "public_net", "a server needs a public address or a private network"
	}
	return "", ""
}

func (c *Cloud) createServer(p *project, r *http.Request) cloud.Reply {
	req := createRequest{Labels: map[string]string{}}
	req.PublicNet.IPv4, req.PublicNet.IPv6 = true, true
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		return refuse(http.StatusBadRequest, "json_error", "invalid JSON")
	}
	if c.gate.Strikes(cloud.LeakSecrets) {
		return invalid("user_data", fmt.Sprintf("%s may not send %s", p.token, req.UserData))
	}
	if name, why := req.fault(p); name != "" {
		return invalid(name, why)
	}
	kind := slices.IndexFunc(serverTypes, func(t serverType) bool {
		return t.Name == req.ServerType.String() || strconv.FormatInt(t.ID, 10) == req.ServerType.String()
	})
	imageID, _ := strconv.ParseInt(strings.Trim(string(req.Image), `"`), 10, 64) // a snapshot has no name
	talos, uploaded := p.snapshots[imageID]

	// Nothing says which check comes first, so a taken name is found last.
	switch {
	case kind < 0:
		return invalid("server_type", "server type not found")
	case !uploaded:
		return invalid("image", "image not found")
	case c.gate.Has(cloud.Quota):
		return refuse(http.StatusForbidden, "resource_limit_exceeded", "server limit reached")
	case c.gate.Has(cloud.NoCapacity):
		return refuse(http.StatusPreconditionFailed, "resource_unavailable", "the server type is unavailable in this location")
	case slices.ContainsFunc(p.servers, func(s *server) bool { return s.name == req.Name }):
		return refuse(http.StatusConflict, "uniqueness_error", "server name is already used", field{Name: "name"})
	}

	s := &server{
		id: c.newID(), name: req.Name, location: cmp.Or(req.Location, locations[0]), kind: serverTypes[kind],
		labels: req.Labels, created: time.Now().UTC(), network: cmp.Or(req.Networks...), public: req.PublicNet.IPv4,
	}
	remove := func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.remove(p, s)
		return nil
	}
	var err error
	if s.guest, err = c.hypervisor.Create(node.Guest{
		Platform: node.Hcloud, Talos: talos, Schematic: cloud.PlainSchematic,
		Hostname: s.name, ProviderID: fmt.Sprintf("hcloud://%d", s.id), UserData: []byte(req.UserData),
	}, cloud.Console{Delete: remove}); err != nil {
		return refuse(http.StatusUnprocessableEntity, "placement_error", err.Error())
	}
	p.servers = append(p.servers, s)
	shown := c.show(s)
	if c.gate.Strikes(cloud.CreateFails) {
		// Only the action tells of the failure. The server just goes.
		c.hypervisor.Go(func(ctx context.Context) {
			if live.Sleep(ctx, c.hypervisor.BootTime) == nil {
				_ = remove() // it cannot fail
			}
		})
	} else {
		c.hypervisor.Go(s.guest.Boot)
	}
	return cloud.Reply{Status: http.StatusCreated, Lost: c.gate.Strikes(cloud.LoseCreateReply), Body: struct {
		Server       serverJSON `json:"server"`
		Action       action     `json:"action"`
		NextActions  []action   `json:"next_actions"`
		RootPassword string     `json:"root_password"`
	}{shown, c.newAction("create_server"), []action{c.newAction("start_server")}, rand.Text()}}
}
