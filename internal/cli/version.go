package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/buildinfo"
	"lemnos.dev/lemnos/internal/version"
)

type versionResult struct {
	Version        string `json:"version"`
	Go             string `json:"go"`
	Platform       string `json:"platform"`
	OldestTalos    string `json:"oldestTalos"`
	NewestTalos    string `json:"newestTalos"`
	NewestContract string `json:"newestContract"`
}

func buildInfo() versionResult {
	oldest, newest := version.KnownTalos()
	return versionResult{
		Version:        buildinfo.Version(),
		Go:             runtime.Version(),
		Platform:       runtime.GOOS + "/" + runtime.GOARCH,
		OldestTalos:    oldest.MinorString(),
		NewestTalos:    newest.MinorString(),
		NewestContract: version.NewestContract().MinorString(),
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of Lemnos and the Talos releases it knows",
		Args:  noArgs,
		RunE: func(*cobra.Command, []string) error {
			r := buildInfo()
			if a.wantsJSON() {
				return a.printJSON(r)
			}
			_, err := fmt.Fprintf(a.Out, "lemnos %s, %s, %s\nTalos %s to %s, with config contracts up to %s\n",
				r.Version, r.Go, r.Platform, r.OldestTalos, r.NewestTalos, r.NewestContract)
			return err
		},
	}
}
