package hetzner

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

const maxUserData = 32 << 10

var errOtherSource = fmt.Errorf("%w: the source is not hetzner", backend.ErrInvalid)

// Create implements [backend.Backend]. It asks for the server first, since names are unique.
func (b *Backend) Create(ctx context.Context, spec backend.Spec) (backend.Machine, error) {
	server, err := b.create(ctx, spec)
	// The server may be there whatever the refusal: it can itself be what fills the quota.
	if isRefusal(err) {
		if existing, findErr := b.find(ctx, spec.Name); !errors.Is(findErr, backend.ErrNotFound) {
			server, err = existing, findErr
		}
	}
	if err != nil {
		return backend.Machine{}, fmt.Errorf("create server %s: %w", spec.Name, err)
	}
	return b.describe(server), nil
}

func (b *Backend) create(ctx context.Context, spec backend.Spec) (*hcloud.Server, error) {
	if spec.Source.Hetzner == nil {
		return nil, errOtherSource
	}
	image, err := spec.Image.In(b.account.Account)
	if err != nil {
		return nil, err
	}
	// By name it would be one of Hetzner's systems, which would run the config as a script.
	snapshot, err := strconv.ParseInt(image, 10, 64)
	if err != nil || snapshot < 1 {
		return nil, fmt.Errorf("%w: the id %q of an image is not the number of a snapshot", backend.ErrInvalid, image)
	}
	userData := vmkit.Pack(spec.UserData)
	if strings.HasPrefix(spec.Image.Talos, "v1.8.") { // Talos decodes base64 here from 1.9
		userData = string(spec.UserData)
	}
	if err := errors.Join(vmkit.CheckName(spec.Name), vmkit.CheckSize(len(userData), maxUserData)); err != nil {
		return nil, err
	}

	options := hcloud.ServerCreateOpts{
		Name: spec.Name, Labels: vmkit.Labels(b.owner, spec.Marks), UserData: userData,
		ServerType: &hcloud.ServerType{Name: spec.Source.Hetzner.ServerType},
		Image:      &hcloud.Image{ID: snapshot},
		Location:   &hcloud.Location{Name: b.account.Region},
		PublicNet:  &hcloud.ServerCreatePublicNet{EnableIPv4: !b.account.Private, EnableIPv6: !b.account.Private},
	}
	if id := b.account.NetworkID; id != 0 {
		options.Networks = []*hcloud.Network{{ID: id}}
	}
	for _, id := range b.account.FirewallIDs {
		options.Firewalls = append(options.Firewalls, &hcloud.ServerCreateFirewall{Firewall: hcloud.Firewall{ID: id}})
	}
	result, _, err := b.api.Server.Create(ctx, options)
	return result.Server, b.translateCreate(err, userData)
}
