package install

import "testing"

// TestWhenTheStoreAnswers follows the table of that name in docs/architecture.md.
func TestWhenTheStoreAnswers(t *testing.T) {
	locked := func(p purpose, f facts) facts {
		f.purpose = p
		f.lockHasAny = true
		return f
	}
	for _, row := range []struct {
		situation string
		facts     facts
		want      action
	}{
		{"the slot matches the lock", locked(toInstall, facts{atHand: true}), useFilesAtHand},
		{"but a policy must see the signer", locked(toInstall, facts{atHand: true, alwaysVerify: true}), lookInStore},
		{"but declared platforms lack the zh hashes", locked(toInstallDeclared, facts{atHand: true}), lookInStore},
		{"and they have them", locked(toInstallDeclared, facts{atHand: true, lockHasZH: true}), useFilesAtHand},

		{"init, locked", locked(toInstall, facts{}), lookInStore},
		{"and the evidence adds nothing", locked(toInstall, facts{stored: storedKnown}), useStored},
		{"likewise for another platform", locked(toLockBeside, facts{stored: storedKnown}), useStored},
		{"and the evidence adds to the lock", locked(toInstall, facts{stored: storedAdds}), askSource},
		{"but the lock is read-only", locked(toInstallReadOnly, facts{stored: storedAdds}), useStored},
		{"and the evidence is refused", locked(toInstallReadOnly, facts{stored: storedRefused}), askSource},
		{"and there is no evidence", locked(toInstall, facts{stored: storedNothing}), askSource},

		{"init, not locked", facts{purpose: toInstall, stored: storedKnown}, askSource},
		{"lock and mirror", locked(toLock, facts{stored: storedKnown}), askSource},
		{"audit", locked(toInspect, facts{stored: storedKnown}), askSource},

		{"offline, for any purpose", facts{purpose: toLock, offline: true}, lookInStore},
		{"and the evidence adds to the lock", facts{purpose: toLock, offline: true, stored: storedAdds}, useStored},
		{"and the evidence is refused", facts{purpose: toLock, offline: true, stored: storedRefused}, refuseStored},
		{"and only a local source may have it", facts{purpose: toLock, offline: true, stored: storedNothing}, askSource},
	} {
		if got := decide(row.facts); got != row.want {
			t.Errorf("%s (%+v): got %q, want %q", row.situation, row.facts, got, row.want)
		}
	}
}
