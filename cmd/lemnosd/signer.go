package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/signer"
	"lemnos.dev/lemnos/internal/signer/dir"
)

func signerCommand(logger *slog.Logger) *cobra.Command {
	cmd := &cobra.Command{Use: "signer", Short: "Sign the API certificates of Talos workers, in the place of trustd", Args: cobra.NoArgs}
	o := signer.Options{Log: logger}
	flags := cmd.Flags()
	flags.StringVar(&o.Dir, "dir", "", "the directory with the CA, the signer's certificate and the grants")
	listen := flags.String("listen", ":50001", "answer workers here; they always dial port 50001")
	metricsListen := flags.String("metrics-listen", ":50002", "serve /healthz, /readyz and /metrics here")
	sans := flags.StringSlice("san", nil, "a name or address that workers dial; without tls.crt, the signer issues its own certificate for these")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if o.Dir == "" {
			return errors.New("--dir is required")
		}
		for _, san := range *sans {
			switch address, err := netip.ParseAddr(san); {
			case err == nil:
				o.Addresses = append(o.Addresses, address)
			case dir.ValidName(san):
				o.Names = append(o.Names, san)
			default:
				return fmt.Errorf("--san is a host name or an IP address, not %q", san)
			}
		}
		workers, err := net.Listen("tcp", *listen)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		defer workers.Close()
		probes, err := net.Listen("tcp", *metricsListen)
		if err != nil {
			return fmt.Errorf("--metrics-listen: %w", err)
		}
		logger.Info("listening", "workers", workers.Addr().String(), "metrics", probes.Addr().String())
		return signer.New(o).Serve(cmd.Context(), workers, probes)
	}
	return cmd
}
