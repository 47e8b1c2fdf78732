package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/factory"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
)

type imageOptions struct {
	project   *load.Options
	selection factory.Selection
	register  bool
	client    factory.Client
}

func (a *app) imageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "image",
		Short: "Print the installer and boot media of each Talos image",
		Long: `Image lists the distinct Talos images of the cluster, each with its machines,
schematic ID, installer and boot media. It works offline, and needs no key unless
an image is described by an encrypted value.

A factory serves a schematic only once it has been registered. --register does
that. A private factory's credentials come from LEMNOS_FACTORY_USERNAME and
LEMNOS_FACTORY_PASSWORD, from LEMNOS_FACTORY_TOKEN, or from "docker login".`,
		Example: "  lemnos image -f prod/cluster.yaml --register",
		Args:    noArgs,
	}
	o := &imageOptions{project: addOfflineFlags(cmd)}
	f := cmd.Flags()
	f.StringSliceVar(&o.selection.Nodes, "node", nil, "show only the image of the node `NAME`; can be repeated")
	f.StringSliceVar(&o.selection.Pools, "pool", nil, "show only the images of the pool `NAME`, or of controlplane; can be repeated")
	f.StringVar(&o.selection.Arch, "arch", "", "show boot media for `ARCH`, amd64 or arm64, whatever the cluster file says")
	f.BoolVar(&o.register, "register", false, "post each schematic to its factory")
	f.StringVar(&o.client.CAFile, "factory-ca-file", "", "also trust the PEM certificates in `FILE`")
	f.DurationVar(&o.client.Timeout, "timeout", 30*time.Second, "give up on registering a schematic after this long")
	completeWith(cmd, "arch", "amd64", "arm64")
	must(cmd.MarkFlagFilename("factory-ca-file"))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if o.client.Timeout <= 0 {
			return usagef("--timeout must be more than zero")
		}
		return a.runImage(cmd.Context(), o)
	}
	return cmd
}

// loadImages loads the project without keys, unless its images depend on them.
// It never reads the cluster's own secrets.
func loadImages(o load.Options) (*load.Project, error) {
	isImage := func(field diag.Path) bool { return strings.Contains(string(field), ".image.") }
	o.NoBundle = true
	var unread diag.Path
	for _, keyless := range []bool{true, o.NoSecrets} {
		o.NoSecrets = keyless
		p, err := load.Load(o)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(p.Cluster.Guessed, isImage)
		if i < 0 {
			return p, nil
		}
		unread = p.Cluster.Guessed[i]
	}
	return nil, diag.List{diag.Errorf(unread, "the image depends on a secret value that was not read").
		WithFix("Set SOPS_AGE_KEY_FILE to a file with the private key, and leave out --no-secrets.")}
}

func (a *app) runImage(ctx context.Context, o *imageOptions) error {
	p, err := loadImages(*o.project)
	if err != nil {
		return err
	}
	a.printWarnings(p.Warnings)
	images, err := factory.Images(p.Cluster, o.selection)
	if err != nil {
		return err
	}
	var problems diag.List
	if o.register {
		o.client.Getenv, o.client.Hidden = a.Getenv, p.Cluster.Hidden
		problems = o.client.Register(ctx, images)
	}

	if a.wantsJSON() {
		err = a.printJSON(struct {
			Images      []*factory.Image `json:"images"`
			Diagnostics diag.List        `json:"diagnostics,omitempty"`
		}{images, problems})
	} else {
		_, err = fmt.Fprint(a.Out, imagesText(images))
	}
	a.printWarnings(problems)
	if err == nil && problems.HasErrors() {
		return exitError{code: exitFailure}
	}
	return err
}

func imagesText(images []*factory.Image) string {
	if len(images) == 0 {
		return "No machine installs an image.\n"
	}
	var b strings.Builder
	for i, image := range images {
		if i > 0 {
			b.WriteString("\n")
		}
		fmt.Fprintf(&b, "Talos %s, %s, %s", image.Talos, image.Platform, image.Arch)
		if image.SecureBoot {
			b.WriteString(", Secure Boot")
		}
		b.WriteString("\n")
		for _, row := range [][2]string{
			{"nodes", strings.Join(image.Nodes, ", ")},
			{"pools", strings.Join(image.Pools, ", ")},
			{"schematic", image.SchematicID},
			{"registered", image.RegisteredID},
			{"installer", image.Installer},
			{"ISO", image.ISO},
			{"disk image", image.DiskImage},
			{"PXE", image.PXE},
		} {
			if row[1] != "" {
				fmt.Fprintf(&b, "  %-11s %s\n", row[0]+":", row[1])
			}
		}
	}
	return b.String()
}
