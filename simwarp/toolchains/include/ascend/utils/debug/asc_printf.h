// simwarp_prelude.h has `printf`.
