#define FC_MODULE(mod,name,MOD,NAME) __##mod##_MOD_##name
#define ph_force FC_MODULE(ph, force, PH, FORCE)
