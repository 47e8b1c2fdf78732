package backend

import (
	"cmp"
	"fmt"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// plainSchematic is the ID of the schematic that changes nothing.
const plainSchematic = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"

// In returns the image's ID in an account, or ErrNoImage with the way to add it.
func (i Image) In(account v1alpha1.Account) (string, error) {
	for _, has := range account.Images {
		if strings.TrimPrefix(has.TalosVersion, "v") == strings.TrimPrefix(i.Talos, "v") &&
			cmp.Or(has.SchematicID, plainSchematic) == i.SchematicID && cmp.Or(has.Arch, "amd64") == i.Arch {
			return has.ID, nil
		}
	}
	return "", fmt.Errorf("%w of Talos %s for it: upload %s, and add {talosVersion: %s, schematicID: %s, arch: %s, id: ID} to the account's images",
		ErrNoImage, i.Talos, i.URL, i.Talos, i.SchematicID, i.Arch)
}
