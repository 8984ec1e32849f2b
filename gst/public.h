/* The plugin's side of include/cudavision.h. */
#pragma once

/* Lets that header's functions find ours. Due once, as the plugin loads. */
void cuv_public_register(void);
