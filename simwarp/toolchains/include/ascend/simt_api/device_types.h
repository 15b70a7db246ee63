// simwarp_ascend.h has all of this.
