"""Operations along time: drift, bleaching and tracks."""
