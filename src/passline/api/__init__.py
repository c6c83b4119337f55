"""The life-cycle functions. Files and the clock are read here."""
