package cli

import (
	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/fleet"
	"lemnos.dev/lemnos/internal/signing"
)

func (a *app) packKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "key",
		Short: "Work with the keys that management signs with",
		Args:  noArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		a.ringCommand(&cobra.Command{Use: "list", Short: "List the keys that are trusted", Args: noArgs}, nil),
		a.ringCommand(&cobra.Command{
			Use: "rotate", Short: "Make a new signing key, or the first", Args: noArgs,
			Long: "Rotate keeps the earlier keys trusted. The operator then signs each trusted pack anew.",
		}, func(ring signing.Ring, _ []string) (signing.Ring, error) { return ring.Rotate(), nil }),
		a.ringCommand(&cobra.Command{
			Use: "distrust ID", Short: "Stop trusting an earlier key", Args: takes(1, 1),
			Long: "A pack that still has that key's signature is not applied again. `lemnos pack list` shows each pack's key.",
		}, func(ring signing.Ring, args []string) (signing.Ring, error) { return ring.Distrust(args[0]) }),
	)
	return cmd
}

// ringCommand makes a change, if it is given one, and lists the keys.
func (a *app) ringCommand(cmd *cobra.Command, change func(signing.Ring, []string) (signing.Ring, error)) *cobra.Command {
	withFleet(cmd, func(client *fleet.Client, args []string) error {
		var edit func(signing.Ring) (signing.Ring, error)
		if change != nil {
			edit = func(ring signing.Ring) (signing.Ring, error) { return change(ring, args) }
		}
		ring, err := client.EditRing(cmd.Context(), edit)
		if err != nil {
			return err
		}
		result := struct {
			Signer  string   `json:"signer"`
			Trusted []string `json:"trusted"`
		}{ring.SignerID(), []string{}}
		rows := []string{"KEY\tUSE"}
		for _, key := range ring.Trusted() {
			id, use := signing.KeyID(key), "verifies"
			if id == result.Signer {
				use = "signs"
			}
			result.Trusted, rows = append(result.Trusted, id), append(rows, id+"\t"+use)
		}
		return a.printResult(result, tableOf("There is no key, so no pack is trusted.", rows))
	})
	// The keys are the manager's, whatever namespace the context is in.
	namespace := cmd.Flags().Lookup("namespace")
	namespace.Usage, namespace.DefValue = "the manager's `NAMESPACE`", "lemnos-system"
	must(namespace.Value.Set(namespace.DefValue))
	return cmd
}
