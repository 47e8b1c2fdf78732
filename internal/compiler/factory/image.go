// Package factory knows the Image Factory: where it serves each image, and how
// to register a schematic with it.
//
// Only Client.Register uses the network.
package factory

import (
	"cmp"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/platforms"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
)

const (
	publicHost = "factory.talos.dev"
	publicPXE  = "https://pxe.talos.dev"
)

// Image is one Talos image, and the machines that use it. A URL is empty if the
// platform has no such medium, or the installer does not come from a factory.
type Image struct {
	Nodes []string `json:"nodes"`
	// Pools are the counted pools, whose machines have no names yet.
	Pools []string `json:"pools,omitempty"`

	Talos      string `json:"talosVersion"`
	Platform   string `json:"platform"`
	Arch       string `json:"arch"`
	SecureBoot bool   `json:"secureBoot"`

	SchematicID string `json:"schematicID,omitempty"`
	Installer   string `json:"installer"`
	ISO         string `json:"iso,omitempty"`
	DiskImage   string `json:"diskImage,omitempty"`
	PXE         string `json:"pxe,omitempty"`
	// RegisteredID is the factory's answer, once the schematic has been posted.
	RegisteredID string `json:"registeredID,omitempty"`

	source cluster.Image
}

// Selection narrows the machines. Its zero value takes them all.
type Selection struct {
	// Nodes and Pools add up.
	Nodes, Pools []string
	// Arch overrides the architecture of the boot media.
	Arch string
}

// Images returns the distinct images of a cluster's machines, in the order of
// their first nodes. A container has none. The error is a diag.List.
func Images(c *cluster.Cluster, s Selection) ([]*Image, error) {
	if err := s.check(c).Err(); err != nil {
		return nil, err
	}
	type key struct{ installer, platform, arch string }
	images, seen := []*Image{}, map[key]*Image{}
	for i, n := range slices.Concat(c.Nodes, c.Samples) {
		counted := i >= len(c.Nodes)
		chosen := len(s.Nodes)+len(s.Pools) == 0 || slices.Contains(s.Pools, poolOf(&n)) || !counted && slices.Contains(s.Nodes, n.Name)
		if !chosen || n.Container {
			continue
		}
		k := key{n.Image.Repository() + ":" + n.Talos.String(), n.Image.Platform, cmp.Or(s.Arch, n.Image.Arch)}
		image := seen[k]
		if image == nil {
			image = &Image{
				Nodes: []string{}, Talos: n.Talos.String(), Platform: k.platform, Arch: k.arch, SecureBoot: n.Image.SecureBoot,
				SchematicID: n.Image.SchematicID, Installer: k.installer, source: n.Image,
			}
			image.addMedia()
			images, seen[k] = append(images, image), image
		}
		// One node may name by its ID what another spells out.
		image.source.Schematic = cmp.Or(image.source.Schematic, n.Image.Schematic)
		if counted {
			image.Pools = append(image.Pools, poolOf(&n))
		} else {
			image.Nodes = append(image.Nodes, n.Name)
		}
	}
	return images, nil
}

func poolOf(n *cluster.Node) string { return cmp.Or(n.Pool, string(cluster.ControlPlane)) }

func (s *Selection) check(c *cluster.Cluster) diag.List {
	var problems diag.List
	unknown := func(flag diag.Path, what string, asked, known []string) {
		for _, name := range asked {
			if slices.Contains(known, name) {
				continue
			}
			d := diag.Errorf(flag, "there is no %s %q", what, name).WithFix("Leave the flag out to see every image.")
			if near, ok := diag.Closest(name, known); ok {
				d = d.WithFix("Did you mean %q?", near)
			}
			problems.Add(d)
		}
	}
	nodes, pools := []string{}, []string{string(cluster.ControlPlane)}
	for i := range c.Nodes {
		nodes = append(nodes, c.Nodes[i].Name)
	}
	for pool := range c.PoolRollouts {
		pools = append(pools, pool)
	}
	slices.Sort(pools)
	unknown("--node", "node", s.Nodes, nodes)
	unknown("--pool", "pool", s.Pools, pools)
	if s.Arch != "" && s.Arch != platforms.ArchAmd64 && s.Arch != platforms.ArchArm64 {
		problems.Add(diag.Errorf("--arch", "unknown value %q", s.Arch).WithFix("Use amd64 or arm64."))
	}
	return problems
}

func (i *Image) factoryURL() string {
	if i.source.PlainHTTP {
		return "http://" + i.source.Factory
	}
	return "https://" + i.source.Factory
}

func (i *Image) addMedia() {
	if i.SchematicID == "" {
		return
	}
	name := "/" + i.SchematicID + "/" + i.Talos + "/" + i.Platform + "-" + i.Arch
	if i.SecureBoot {
		name += "-secureboot"
	}
	file, pxe := i.factoryURL()+"/image"+name, i.factoryURL()
	if i.source.Factory == publicHost {
		pxe = publicPXE
	}

	// A board's firmware is part of its disk image, and boots nothing else.
	if i.source.Overlay != "" {
		i.DiskImage = file + ".raw.xz"
		return
	}
	known := append(platforms.CloudPlatforms(), platforms.MetalPlatform())
	at := slices.IndexFunc(known, func(p platforms.Platform) bool { return p.Name == i.Platform })
	if at < 0 {
		return
	}
	p := known[at]
	if p.DiskImageSuffix != "" {
		i.DiskImage = file + "." + p.DiskImageSuffix
	}
	if slices.Contains(p.BootMethods, platforms.BootMethodISO) {
		i.ISO = file + ".iso"
	}
	if slices.Contains(p.BootMethods, platforms.BootMethodPXE) {
		i.PXE = pxe + "/pxe" + name
	}
}
