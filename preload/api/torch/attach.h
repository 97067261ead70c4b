#pragma once

/* If LOADED_LATE: undoes torch_attach(), if that has done anything. */
void torch_detach(void);
